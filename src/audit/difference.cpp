// Compares two images or directories, for `slipway diff`.
//
// Packages, GPU targets and the config are compared in the same way: each side is flattened into a map from
// names to printable values, and the two maps are compared.

#include "audit/difference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "audit/secrets.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

using NamedValues = std::map<std::string, std::string>;

// How many hexadecimal digits of a file's hash are shown and compared.
constexpr size_t kShownHashDigits = 12;

// A name that one side lacks counts as an empty value there. The result is sorted by name.
std::vector<Change> compare_values(NamedValues before, NamedValues after) {
  for (const auto& [name, value] : before) after.try_emplace(name);

  std::vector<Change> changes;
  for (const auto& [name, new_value] : after) {
    const std::string& old_value = before[name];
    if (old_value != new_value) changes.push_back({.name = name, .before = old_value, .after = new_value});
  }
  return changes;
}

// A package that is installed in several versions gets a list of versions.
NamedValues package_versions(const Report& report) {
  NamedValues values;
  for (const Package& package : report.packages) {
    std::string& versions = values[package.name + " (" + package.kind + ")"];
    if (versions == package.version) continue;
    if (!versions.empty()) versions += ", ";
    versions += package.version;
  }
  return values;
}

NamedValues gpu_targets_by_package(const Report& report) {
  std::map<std::string, std::set<std::string>> targets_by_package;
  for (const CodeUnit& unit : report.units) {
    for (const auto& [code, amount] : unit.code.entries) targets_by_package[unit.package].insert(code.str());
  }

  NamedValues values;
  for (const auto& [package, targets] : targets_by_package) {
    values[package] = join({targets.begin(), targets.end()}, ", ");
  }
  return values;
}

// The quotes keep an empty string distinct from a missing value.
std::string in_double_quotes(const std::string& text) { return '"' + text + '"'; }

template <class Strings>
std::string quoted_list(const Strings& items) {
  std::vector<std::string> quoted_items;
  for (const std::string& item : items) quoted_items.push_back(in_double_quotes(item));
  return join(quoted_items, " ");
}

// Turns the result of quoted_list() into plain words.
std::string without_double_quotes(const std::string& list) { return replace_all(list, "\"", ""); }

NamedValues config_settings(const std::optional<image::Config>& config) {
  if (!config) return {};
  NamedValues values{{"platform", config->platform.str()},
                     {"user", config->user},
                     {"workdir", config->working_dir},
                     {"stop signal", config->stop_signal},
                     {"entrypoint", quoted_list(config->entrypoint)},
                     {"cmd", quoted_list(config->cmd)},
                     {"shell", quoted_list(config->shell)},
                     {"ports", quoted_list(config->exposed_ports)},
                     {"volumes", quoted_list(config->volumes)},
                     {"onbuild", quoted_list(config->on_build)}};
  if (config->healthcheck) values["healthcheck"] = quoted_list(config->healthcheck->test);

  for (const std::string& variable : config->env) {
    const auto [name, value] = cut(variable, '=');
    values["env " + name] = in_double_quotes(value.value_or(""));
  }
  for (const auto& [name, value] : config->labels) values["label " + name] = in_double_quotes(value);
  return values;
}

void redact_setting(const std::string& name, std::string& value) {
  const bool value_has_credential =
      !describe_credential_in_text(name + "=" + without_double_quotes(value)).empty();
  // A name such as DB_PASSWORD is enough to hide a value, even if the value does not look like a credential.
  const bool name_implies_credential =
      !value.empty() && !describe_credential_in_text(name + "=anything").empty();
  if (value_has_credential || name_implies_credential) value = "****";
}

std::vector<Change> compare_configs(const Inventory& before, const Inventory& after) {
  // Values are redacted only after the comparison, so that a changed credential is still listed.
  std::vector<Change> changes = compare_values(config_settings(before.config), config_settings(after.config));
  for (Change& change : changes) {
    redact_setting(change.name, change.before);
    redact_setting(change.name, change.after);
  }
  return changes;
}

uint64_t bytes_gained_or_lost(const SizeChange& change) {
  return std::max(change.before, change.after) - std::min(change.before, change.after);
}

void compare_file_sizes(const Report& before, const Report& after, Difference& difference) {
  std::map<std::string, SizeChange> sizes;
  for (const auto& [name, bytes] : before.sizes) {
    sizes[name].before = bytes;
    difference.files.before += bytes;
  }
  for (const auto& [name, bytes] : after.sizes) {
    sizes[name].after = bytes;
    difference.files.after += bytes;
  }

  for (const auto& [name, size] : sizes) {
    if (size.before == size.after) continue;
    difference.sizes.push_back({.name = name, .before = size.before, .after = size.after});
  }
  std::ranges::stable_sort(difference.sizes, std::greater(), bytes_gained_or_lost);
}

void compare_layer_sizes(const Inventory& before, const Inventory& after, Difference& difference) {
  for (const Layer& layer : before.layers) difference.layers.before += layer.size;
  for (const Layer& layer : after.layers) {
    difference.layers.after += layer.size;
    const bool is_shared = std::ranges::count(before.layers, layer.digest, &Layer::digest) > 0;
    if (!is_shared) difference.new_layer_bytes += layer.size;
  }
}

// For example "12 bytes, 0123456789ab, 644, 0:0". Empty for a null node.
// A path counts as changed if its description differs, so modification times are ignored.
// The descriptions are values in the JSON output, which is why the words "folder" and "link" must stay.
std::string describe_node(const Inventory& inventory, const image::NodePtr& node) {
  if (!node) return "";
  const image::FileInfo& info = node->info;

  std::string content;
  if (info.type == image::FileType::Regular) {
    content =
        fmt::format("{} bytes, {}", info.size, inventory.content_of(*node).hex().substr(0, kShownHashDigits));
  } else if (node->is_directory()) {
    content = "a folder";
  } else {
    content = "a link to " + *info.target;
  }
  return fmt::format("{}, {:o}, {}:{}", content, info.mode, info.uid, info.gid);
}

image::NodePtr child_or_null(const image::NodePtr& node, const std::string& name) {
  if (!node) return nullptr;
  return node->child(name);
}

struct Sides {
  const Inventory& before;
  const Inventory& after;
};

// Appends the changes below `path`. Either node is null if its side lacks the path.
void compare_children(const Sides& sides, const image::NodePtr& before, const image::NodePtr& after,
                      const RootPath& path, std::vector<Change>& changes) {
  if (before == after) return;
  std::set<std::string> names;
  for (const image::Node* node : {before.get(), after.get()}) {
    if (node == nullptr) continue;
    for (const auto& [name, child] : node->children) names.insert(name);
  }

  for (const std::string& name : names) {
    const RootPath child_path = path / name;
    const image::NodePtr old_child = child_or_null(before, name);
    const image::NodePtr new_child = child_or_null(after, name);

    const bool is_same_node = old_child && new_child && old_child->info == new_child->info;
    if (!is_same_node) {
      Change change{.name = child_path.str(),
                    .before = describe_node(sides.before, old_child),
                    .after = describe_node(sides.after, new_child)};
      if (change.before != change.after) changes.push_back(std::move(change));
    }
    compare_children(sides, old_child, new_child, child_path, changes);
  }
}

std::vector<Change> compare_paths(const Inventory& before, const Inventory& after) {
  std::vector<Change> changes;
  compare_children({before, after}, before.root, after.root, RootPath(), changes);

  // A path that could not be read may differ, so the two sides must not be reported as equal.
  for (const Inventory* side : {&before, &after}) {
    for (const std::string& path : side->unreadable_paths) {
      changes.push_back({.name = path, .before = "unreadable", .after = "unreadable"});
    }
  }
  return changes;
}

}  // namespace

Difference compare(const Inventory& before, const Inventory& after) {
  Report old_report;
  Report new_report;
  parallel_for(2, [&](size_t side) {
    if (side == 0) old_report = survey(before);
    if (side == 1) new_report = survey(after);
  });

  Difference difference;
  difference.packages = compare_values(package_versions(old_report), package_versions(new_report));
  difference.targets = compare_values(gpu_targets_by_package(old_report), gpu_targets_by_package(new_report));
  difference.config = compare_configs(before, after);
  compare_file_sizes(old_report, new_report, difference);
  compare_layer_sizes(before, after, difference);
  difference.paths = compare_paths(before, after);
  return difference;
}

}  // namespace slipway::audit
