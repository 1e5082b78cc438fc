#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/difference.hpp"
#include "base/json.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "cli/audit_subject.hpp"
#include "cli/commands.hpp"
#include "cli/progress/log_tail.hpp"

namespace slipway::cli {
namespace {

constexpr size_t kMostRows = 20;

void print_changes(const char* title, const std::vector<audit::Change>& changes, size_t most = SIZE_MAX) {
  if (!changes.empty()) fmt::print("{}\n", title);
  for (size_t i = 0; i < std::min(most, changes.size()); ++i) {
    const auto& [name, before, after] = changes[i];
    const std::string line = before.empty()  ? "+ " + name + ": " + after
                             : after.empty() ? "- " + name + ": " + before
                                             : "~ " + name + ": " + before + " -> " + after;
    fmt::print("  {}\n", clean_text(printable(line)));
  }
  if (changes.size() > most) fmt::print("  and {} more; --format json has all\n", changes.size() - most);
}

void print_difference(const audit::Difference& difference) {
  print_changes("Packages", difference.packages);
  print_changes("GPU targets", difference.targets);
  print_changes("Config", difference.config);
  std::vector<audit::Change> sizes;
  for (const auto& [name, before, after] : difference.sizes)
    sizes.push_back({name, before == 0 ? "" : format_size(before), after == 0 ? "" : format_size(after)});
  print_changes("Bytes", sizes, kMostRows);
  print_changes("Files", difference.paths, kMostRows);
  if (difference.paths.empty() && difference.config.empty())
    fmt::print("The files and the config are the same.\n");
  fmt::print("Files: {} -> {}. Layers: {} -> {}, of which {} is new.\n", format_size(difference.files.before),
             format_size(difference.files.after), format_size(difference.layers.before),
             format_size(difference.layers.after), format_size(difference.new_layer_bytes));
}

Json difference_json(const audit::Difference& difference) {
  const auto rows = [](const auto& changes) {
    Json list = Json::array();
    for (const auto& change : changes)
      list.push_back({{"name", change.name}, {"before", change.before}, {"after", change.after}});
    return list;
  };
  const auto pair = [](const audit::SizeChange& size) {
    return Json{{"before", size.before}, {"after", size.after}};
  };
  return {{"schema", 1},
          {"packages", rows(difference.packages)},
          {"targets", rows(difference.targets)},
          {"config", rows(difference.config)},
          {"sizes", rows(difference.sizes)},
          {"files", rows(difference.paths)},
          {"file_bytes", pair(difference.files)},
          {"layer_bytes", pair(difference.layers)},
          {"new_layer_bytes", difference.new_layer_bytes}};
}

class DiffCommand final : public Command {
 public:
  Description describe() const override {
    return {"diff", "Show the packages, GPU targets, config and bytes that differ",
            "slipway diff trainer:v1 trainer:v2"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("BEFORE", before_, "An image or a directory");
    arguments.required("AFTER", after_, "Another");
    arguments.choice("--format", {"text", "json"}, format_, "How to print the differences");
  }

  int run() override {
    const audit::Inventory before = inventory_of(before_, audit::Hashing::Files);
    const audit::Difference difference = audit::compare(before, inventory_of(after_, audit::Hashing::Files));
    if (format_ == "json") fmt::print("{}\n", dump_json(difference_json(difference)));
    if (format_ == "text") print_difference(difference);
    return 0;
  }

 private:
  std::string before_;
  std::string after_;
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace slipway::cli
