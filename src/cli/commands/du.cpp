// `slipway du`: shows by category the disk usage of the store, the local directory of images
// and cached steps.
// The numbers come from a dry run of the garbage collector, so they agree with what `slipway gc` would do.
// make_du_command() is declared in cli/commands.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/format_flag.hpp"
#include "store/gc/collector.hpp"
#include "store/store.hpp"

namespace slipway::cli {
namespace {

// Drops the categories with no items and no bytes. "Running commands" always has an item, this process, so
// that category is kept only if it takes space.
void remove_empty_categories(store::GcResult& usage) {
  std::erase_if(usage.shares, [](const auto& share) {
    const bool is_running_commands = share.kind == store::GcCategory::RunningCommands;
    return share.size == 0 && (share.items == 0 || is_running_commands);
  });
}

// The bytes that gc would free with a size limit of 0.
uint64_t reclaimable_size(const store::GcResult& usage) { return usage.before - usage.protected_size; }

void print_usage_table(const store::GcResult& usage) {
  constexpr const char* kRowFormat = "{:18}  {:>6}  {:>9}\n";

  fmt::print(kRowFormat, "KIND", "COUNT", "SIZE");
  for (const auto& share : usage.shares) {
    const std::string count = share.items == 0 ? "" : std::to_string(share.items);
    fmt::print(kRowFormat, share.category, count, format_size(share.size));
  }
  fmt::print("Total: {}, of which gc can free {}.\n", format_size(usage.before),
             format_size(reclaimable_size(usage)));
}

void print_usage_json(const store::GcResult& usage, const fs::path& store_directory) {
  Json categories = Json::array();
  for (const auto& share : usage.shares) {
    categories.push_back({{"kind", share.category}, {"count", share.items}, {"size", share.size}});
  }

  const Json report{{"schema", 1},
                    {"store", store_directory},
                    {"size", usage.before},
                    {"reclaimable", reclaimable_size(usage)},
                    {"kinds", categories}};
  fmt::print("{}\n", dump_json(report));
}

class DuCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "du",
            .summary = "Show the disk usage of the store, which holds images and the build cache",
            .example = "slipway du --format json"};
  }

  void declare(Arguments& arguments) override { format_.declare(arguments); }

  int run() override {
    store::Store store(store::default_store_path(), store::Purpose::FreeingSpace);
    store::GcResult usage = store::collect_garbage(store, {.dry_run = true});
    remove_empty_categories(usage);

    if (format_.value() == OutputFormat::Json) {
      print_usage_json(usage, store.root());
    } else {
      print_usage_table(usage);
    }
    return 0;
  }

 private:
  FormatFlag format_;
};

}  // namespace

std::unique_ptr<Command> make_du_command() { return std::make_unique<DuCommand>(); }

}  // namespace slipway::cli
