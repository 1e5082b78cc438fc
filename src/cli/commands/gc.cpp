// `slipway gc`: frees disk space in the store, the local directory of images and cached build steps.
// store::collect_garbage() decides what is removed.
// make_gc_command() is declared in cli/commands.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <optional>

#include "base/json.hpp"
#include "base/units.hpp"
#include "cli/cache_pruning.hpp"
#include "cli/commands.hpp"
#include "cli/flag_values.hpp"
#include "cli/format_flag.hpp"
#include "site/settings.hpp"
#include "store/gc/collector.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

void print_gc_json(const store::GcResult& result) {
  Json removed_counts = Json::object();
  for (const auto& share : result.shares) {
    if (share.removed > 0) removed_counts[share.category] = share.removed;
  }

  const Json report{{"schema", 1},
                    {"before", result.before},
                    {"after", result.after},
                    {"removed", removed_counts},
                    {"broken", result.broken},
                    {"damage", result.damage}};
  fmt::print("{}\n", dump_json(report));
}

void print_gc_text(const store::GcResult& result, const store::GcOptions& options) {
  for (const std::string& line : result.damage) fmt::print("{}\n", line);
  if (result.broken > 0) fmt::print("{} results had lost files, and will be made again\n", result.broken);

  for (const auto& share : result.shares) {
    if (share.removed > 0) fmt::print("{}: {} of {}\n", share.category, share.removed, share.items);
  }

  const char* verb = options.dry_run ? "Would free" : "Freed";
  fmt::print("{} {}, leaving {}.\n", verb, format_size(result.before - result.after),
             format_size(result.after));

  const bool exceeds_budget = options.budget && result.after > *options.budget;
  if (exceeds_budget) {
    fmt::print(
        "The rest is held by named images, running commands and the latest build; "
        "slipway rm removes a name.\n");
  }
}

class GcCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "gc",
            .summary = "Remove unused data, and evict cached steps until the store fits a size limit",
            .example = "slipway gc --max-size 200GB"};
  }

  void declare(Arguments& arguments) override {
    arguments.option(
        "--max-size,--keep-storage", "SIZE", max_size_,
        "The size limit; by default the limit in the site settings; with no limit, nothing is evicted");
    arguments.flag("--verify", verify_, "Check the hash of every file, and remove damaged data");
    arguments.flag("--dry-run", dry_run_, "Show what would be removed, but remove nothing");
    cache_pruning_.declare(arguments);
    format_.declare(arguments);
  }

  int run() override {
    if (cache_pruning_.is_requested()) {
      return cache_pruning_.run(
          {.max_size = max_size_, .verify = verify_, .dry_run = dry_run_, .format = format_.value()});
    }

    const store::GcOptions options = gc_options();
    store::Store store(store::default_store_path(), store::Purpose::FreeingSpace);
    store.lease().set_wait_notice([] { fmt::print(stderr, "Waiting for another garbage collection.\n"); });
    const store::GcResult result = store::collect_garbage(store, options);

    if (format_.value() == OutputFormat::Json) {
      print_gc_json(result);
    } else {
      print_gc_text(result, options);
    }
    return 0;
  }

 private:
  store::GcOptions gc_options() const {
    store::GcOptions options{.dry_run = dry_run_};
    if (max_size_.empty()) {
      options.budget = site::Settings::load().store_budget;
    } else {
      options.budget = parse_size_flag("--max-size", max_size_);
    }

    if (verify_ && dry_run_) {
      throw Error(Fault::Input, "--verify removes damaged data, so it cannot be a dry run")
          .remedy("omit either --verify or --dry-run");
    }
    options.verify_mode = verify_ ? store::VerifyMode::Hashes : store::VerifyMode::Times;
    return options;
  }

  std::string max_size_;
  bool verify_ = false;
  bool dry_run_ = false;
  CachePruning cache_pruning_;
  FormatFlag format_;
};

}  // namespace

std::unique_ptr<Command> make_gc_command() { return std::make_unique<GcCommand>(); }

}  // namespace slipway::cli
