// `slipway diff`: prints how the packages, GPU targets, config and files of two images or directories differ.
// audit::compare() finds the differences.
// make_diff_command() is declared in cli/commands.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdint>

#include "audit/difference.hpp"
#include "base/json.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/audit_subject.hpp"
#include "cli/commands.hpp"
#include "cli/format_flag.hpp"

namespace slipway::cli {
namespace {

// Two images may differ in thousands of files, so the text format truncates the lists of files and sizes.
constexpr size_t kMaxDiffRows = 20;

// The first character marks an addition, a removal or a modification. An empty value means absence.
std::string describe_change(const audit::Change& change) {
  if (change.before.empty()) return fmt::format("+ {}: {}", change.name, change.after);
  if (change.after.empty()) return fmt::format("- {}: {}", change.name, change.before);
  return fmt::format("~ {}: {} -> {}", change.name, change.before, change.after);
}

void print_diff_section(const char* heading, const std::vector<audit::Change>& changes,
                        size_t max_rows = SIZE_MAX) {
  if (changes.empty()) return;

  fmt::print("{}\n", heading);
  const size_t row_count = std::min(changes.size(), max_rows);
  for (size_t i = 0; i < row_count; ++i) {
    fmt::print("  {}\n", clean_text(printable(describe_change(changes[i]))));
  }

  const size_t omitted_count = changes.size() - row_count;
  if (omitted_count > 0) fmt::print("  and {} more; --format json has all\n", omitted_count);
}

// Formats the sizes for people. A size of 0 counts as absence.
std::vector<audit::Change> readable_size_changes(const std::vector<audit::SizeChange>& sizes) {
  std::vector<audit::Change> changes;
  for (const audit::SizeChange& size : sizes) {
    audit::Change change{.name = size.name};
    if (size.before > 0) change.before = format_size(size.before);
    if (size.after > 0) change.after = format_size(size.after);
    changes.push_back(change);
  }
  return changes;
}

void print_diff_text(const audit::Difference& difference) {
  print_diff_section("Packages", difference.packages);
  print_diff_section("GPU targets", difference.targets);
  print_diff_section("Config", difference.config);
  print_diff_section("Bytes", readable_size_changes(difference.sizes), kMaxDiffRows);
  print_diff_section("Files", difference.paths, kMaxDiffRows);

  if (difference.paths.empty() && difference.config.empty()) {
    fmt::print("The files and the config are the same.\n");
  }
  fmt::print("Files: {} -> {}. Layers: {} -> {}, of which {} is new.\n", format_size(difference.files.before),
             format_size(difference.files.after), format_size(difference.layers.before),
             format_size(difference.layers.after), format_size(difference.new_layer_bytes));
}

// `AnyChange` is audit::Change or audit::SizeChange.
template <class AnyChange>
Json changes_json(const std::vector<AnyChange>& changes) {
  Json objects = Json::array();
  for (const AnyChange& change : changes) {
    objects.push_back({{"name", change.name}, {"before", change.before}, {"after", change.after}});
  }
  return objects;
}

Json total_size_json(const audit::SizeChange& total) {
  return {{"before", total.before}, {"after", total.after}};
}

void print_diff_json(const audit::Difference& difference) {
  const Json report{{"schema", 1},
                    {"packages", changes_json(difference.packages)},
                    {"targets", changes_json(difference.targets)},
                    {"config", changes_json(difference.config)},
                    {"sizes", changes_json(difference.sizes)},
                    {"files", changes_json(difference.paths)},
                    {"file_bytes", total_size_json(difference.files)},
                    {"layer_bytes", total_size_json(difference.layers)},
                    {"new_layer_bytes", difference.new_layer_bytes}};
  fmt::print("{}\n", dump_json(report));
}

class DiffCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "diff",
            .summary = "Compare the packages, GPU targets, config and files of two images",
            .example = "slipway diff trainer:v1 trainer:v2"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("BEFORE", before_, "The old image or directory");
    arguments.required("AFTER", after_, "The new image or directory");
    format_.declare(arguments);
  }

  int run() override {
    const audit::Inventory before = inventory_of(before_, audit::Hashing::Files);
    const audit::Inventory after = inventory_of(after_, audit::Hashing::Files, &before);
    const audit::Difference difference = audit::compare(before, after);

    if (format_.value() == OutputFormat::Json) {
      print_diff_json(difference);
    } else {
      print_diff_text(difference);
    }
    return 0;
  }

 private:
  std::string before_;
  std::string after_;
  FormatFlag format_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace slipway::cli
