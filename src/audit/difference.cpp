#include "audit/difference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/secrets.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

using Values = std::map<std::string, std::string>;

std::vector<Change> changes_of(Values before, Values after) {
  for (const auto& entry : before) after.try_emplace(entry.first);
  std::vector<Change> changes;
  for (const auto& [name, value] : after) {
    if (before[name] != value) changes.push_back({name, before[name], value});
  }
  return changes;
}

Values versions_of(const Report& report) {
  Values values;
  for (const Package& package : report.packages) {
    std::string& versions = values[package.name + " (" + package.kind + ")"];
    if (versions != package.version) versions += (versions.empty() ? "" : ", ") + package.version;
  }
  return values;
}

Values gpu_targets_of(const Report& report) {
  std::map<std::string, std::set<std::string>> names;
  for (const CodeUnit& unit : report.units) {
    for (const auto& entry : unit.code.entries) names[unit.package].insert(entry.first.str());
  }
  Values values;
  for (const auto& [package, targets] : names) values[package] = join({targets.begin(), targets.end()}, ", ");
  return values;
}

Values settings_of(const std::optional<image::Config>& config) {
  if (!config) return {};
  const auto words = [](const auto& items) {
    std::vector<std::string> quoted;
    for (const std::string& item : items) quoted.push_back('"' + item + '"');
    return join(quoted, " ");
  };
  Values values{{"platform", config->platform.str()},
                {"user", config->user},
                {"workdir", config->working_dir},
                {"stop signal", config->stop_signal},
                {"entrypoint", words(config->entrypoint)},
                {"cmd", words(config->cmd)},
                {"shell", words(config->shell)},
                {"ports", words(config->exposed_ports)},
                {"volumes", words(config->volumes)},
                {"onbuild", words(config->on_build)},
                {"healthcheck", config->healthcheck ? words(config->healthcheck->test) : ""}};
  for (const std::string& variable : config->env)
    values["env " + cut(variable, '=').before] = words(std::vector{cut(variable, '=').after.value_or("")});
  for (const auto& [name, value] : config->labels) values["label " + name] = words(std::vector{value});
  return values;
}

std::string described(const image::NodePtr& node) {
  if (!node) return "";
  const image::FileInfo& info = node->info;
  const std::string what = info.type == image::FileType::Regular
                               ? fmt::format("{} bytes, {}", info.size, info.content.hex().substr(0, 12))
                           : node->is_directory() ? "a folder"
                                                  : "a link to " + info.target;
  return fmt::format("{}, {:o}, {}:{}", what, info.mode, info.uid, info.gid);
}

void compare_trees(const image::NodePtr& before, const image::NodePtr& after, const RootPath& path,
                   std::vector<Change>& changes) {
  if (!path.is_root() && described(before) != described(after))
    changes.push_back({path.str(), described(before), described(after)});
  std::set<std::string> names;
  for (const image::NodePtr& node : {before, after}) {
    for (const auto& child : node ? node->children : decltype(node->children)()) names.insert(child.first);
  }
  for (const std::string& name : names)
    compare_trees(before ? before->child(name) : nullptr, after ? after->child(name) : nullptr, path / name,
                  changes);
}

}  // namespace

Difference compare(const Inventory& before, const Inventory& after) {
  const Report first = survey(before);
  const Report second = survey(after);
  Difference difference{changes_of(versions_of(first), versions_of(second)),
                        changes_of(gpu_targets_of(first), gpu_targets_of(second)),
                        changes_of(settings_of(before.config), settings_of(after.config))};
  for (Change& change : difference.config) {
    for (std::string* value : {&change.before, &change.after}) {
      if (!secret_in_text(change.name + "=" + replace_all(replace_all(*value, "\" \"", " "), "\"", ""))
               .empty() ||
          (!value->empty() && !secret_in_text(change.name + "=anything").empty()))
        *value = "****";
    }
  }
  std::map<std::string, SizeChange> sizes;
  for (const auto& [name, bytes] : first.sizes) difference.files.before += sizes[name].before = bytes;
  for (const auto& [name, bytes] : second.sizes) difference.files.after += sizes[name].after = bytes;
  for (const auto& [name, size] : sizes) {
    if (size.before != size.after) difference.sizes.push_back({name, size.before, size.after});
  }
  std::ranges::stable_sort(difference.sizes, std::greater(), [](const SizeChange& one) {
    return std::max(one.before, one.after) - std::min(one.before, one.after);
  });
  for (const Layer& layer : before.layers) difference.layers.before += layer.size;
  for (const Layer& layer : after.layers) {
    difference.layers.after += layer.size;
    if (std::ranges::count(before.layers, layer.digest, &Layer::digest) == 0)
      difference.new_layer_bytes += layer.size;
  }
  compare_trees(before.root, after.root, {}, difference.paths);
  for (const Inventory* side : {&before, &after}) {
    for (const std::string& path : side->unread)
      difference.paths.push_back({path, "unreadable", "unreadable"});
  }
  return difference;
}

}  // namespace slipway::audit
