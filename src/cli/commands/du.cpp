#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "cli/commands.hpp"
#include "store/gc/collector.hpp"

namespace slipway::cli {
namespace {

class DuCommand final : public Command {
 public:
  Description describe() const override {
    return {"du", "Show what takes the store's space", "slipway du --format json"};
  }

  void declare(Arguments& arguments) override {
    arguments.choice("--format", {"text", "json"}, format_, "How to print it");
  }

  int run() override {
    store::Store store(store::default_store_path());
    store::GcResult usage = store::collect_garbage(store, {.dry_run = true});
    std::erase_if(usage.shares, [](const auto& share) {
      return share.size == 0 && (share.items == 0 || share.category == "running commands");
    });
    const uint64_t reclaimable = usage.before - usage.protected_size;
    Json kinds = Json::array();
    if (format_ == "text") fmt::print("{:18}  {:>6}  {:>9}\n", "KIND", "COUNT", "SIZE");
    for (const auto& share : usage.shares) {
      kinds.push_back({{"kind", share.category}, {"count", share.items}, {"size", share.size}});
      if (format_ == "text")
        fmt::print("{:18}  {:>6}  {:>9}\n", share.category,
                   share.items == 0 ? "" : std::to_string(share.items), format_size(share.size));
    }
    if (format_ == "text")
      fmt::print("Total: {}, of which gc can free {}.\n", format_size(usage.before),
                 format_size(reclaimable));
    if (format_ == "json")
      fmt::print("{}\n", dump_json({{"schema", 1},
                                    {"store", store.root()},
                                    {"size", usage.before},
                                    {"reclaimable", reclaimable},
                                    {"kinds", kinds}}));
    return 0;
  }

 private:
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> make_du_command() { return std::make_unique<DuCommand>(); }

}  // namespace slipway::cli
