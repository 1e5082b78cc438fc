#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "store/gc/collector.hpp"

namespace slipway::cli {
namespace {

class GcCommand final : public Command {
 public:
  Description describe() const override {
    return {"gc", "Remove garbage, and evict what is cheapest to make again until the store fits a size",
            "slipway gc --max-size 200GB"};
  }

  void declare(Arguments& arguments) override {
    arguments.option("--max-size,--keep-storage", "SIZE", size_,
                     "The size budget; by default the site's, else only garbage goes");
    arguments.flag("--verify", verify_, "Hash every file, and drop what is damaged");
    arguments.flag("--dry-run", dry_run_, "Only say what would go");
    arguments.choice("--format", {"text", "json"}, format_, "How to print the result");
  }

  int run() override {
    const std::optional<uint64_t> budget =
        size_.empty() ? site::Settings::load().store_budget : size_of_flag("--max-size", size_);
    if (verify_ && dry_run_)
      throw Error(Fault::Input, "--verify drops what it finds damaged, so it cannot be a dry run")
          .remedy("leave one out");
    store::Store store(store::default_store_path());
    const store::GcResult result = store::collect_garbage(
        store, {budget, verify_ ? store::VerifyMode::Hashes : store::VerifyMode::Times, dry_run_});
    (format_ == "json" ? print_json(result) : print_text(result, budget));
    return 0;
  }

 private:
  static void print_json(const store::GcResult& result) {
    Json removed = Json::object();
    for (const auto& share : result.shares) {
      if (share.removed > 0) removed[share.category] = share.removed;
    }
    fmt::print("{}\n", dump_json({{"schema", 1},
                                  {"before", result.before},
                                  {"after", result.after},
                                  {"removed", removed},
                                  {"broken", result.broken},
                                  {"damage", result.damage}}));
  }

  void print_text(const store::GcResult& result, std::optional<uint64_t> budget) const {
    for (const std::string& line : result.damage) fmt::print("{}\n", line);
    if (result.broken > 0) fmt::print("{} results had lost files, and will be made again\n", result.broken);
    for (const auto& share : result.shares) {
      if (share.removed > 0) fmt::print("{}: {} of {}\n", share.category, share.removed, share.items);
    }
    fmt::print("{} {}, leaving {}.\n", dry_run_ ? "Would free" : "Freed",
               format_size(result.before - result.after), format_size(result.after));
    if (budget && result.after > *budget)
      fmt::print(
          "The rest is held by named images, running commands and the latest build; slipway rm removes a "
          "name.\n");
  }

  std::string size_;
  std::string format_ = "text";
  bool verify_ = false;
  bool dry_run_ = false;
};

}  // namespace

std::unique_ptr<Command> make_gc_command() { return std::make_unique<GcCommand>(); }

}  // namespace slipway::cli
