// Parses the "build info": the JSON manifest and the list of installed files that Slipway leaves in an image
// that it builds from a stack. A stack is a TOML description of an image, and its components are the projects
// that the build compiles or installs.

#include "audit/build_info.hpp"

#include <nlohmann/json.hpp>

#include <string_view>
#include <vector>

#include "audit/lines.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "gpu/target.hpp"

namespace slipway::audit {
namespace {

// A wheel's file is named DISTRIBUTION-VERSION-TAGS.whl.
std::string distribution_of_wheel(const Json& wheel) {
  return normalize_python_name(cut(string_at(wheel, "file"), '-').before);
}

// The distributions in the component's `provides`, and the distributions of the wheels that it built.
std::vector<std::string> distributions_of_component(const Json& component, const Json& wheels) {
  std::vector<std::string> distributions = strings_at(component, "provides");
  const std::string component_name = string_at(component, "name");
  for (const Json& wheel : wheels) {
    if (string_at(wheel, "component") != component_name) continue;
    distributions.push_back(distribution_of_wheel(wheel));
  }
  return distributions;
}

void read_component(const Json& component, const Json& wheels, BuildInfo& info) {
  std::vector<std::string> names = distributions_of_component(component, wheels);
  info.provided_distributions.insert(names.begin(), names.end());
  info.components.push_back({.name = string_at(component, "name"),
                             .version = string_at(component, "version"),
                             .source = string_at(component, "source"),
                             .commit = string_at(component, "commit"),
                             .sha256 = string_at(component, "sha256"),
                             .distributions = names});

  // The component's settings apply to its distributions, and to files listed under the component's name.
  names.push_back(string_at(component, "name"));
  for (const std::string& name : names) {
    for (const std::string& requirement : strings_at(component, "relax")) {
      info.relaxed_requirements[name].insert(requirement);
    }
    if (!bool_at(component, "declared_gap")) continue;

    std::set<std::string>& processors = info.declared_processors[name];
    const std::string gpus = join(strings_at(component, "gpus"), ",");
    for (const gpu::Target& target : gpu::parse_targets(gpus)) processors.insert(target.processor);
  }
}

// Throws an Error if the JSON is malformed.
BuildInfo parse_build_info(std::string_view text) {
  const Json document = parse_json(text, "the build info");
  BuildInfo info;
  for (const Json& component : array_at(document, "components")) {
    read_component(component, array_at(document, "wheels"), info);
  }

  for (const Json& wheel : array_at(document, "wheels"))
    info.built_distributions.insert(distribution_of_wheel(wheel));
  for (const Json& test : array_at(document, "gpu_smoke")) {
    info.gpu_smoke_tests.push_back({.name = string_at(test, "name"), .script = string_at(test, "script")});
  }

  // The top-level `relax` maps a distribution to those of its requirements that may stay unmet.
  const Json& relax = object_at(document, "relax");
  for (const auto& entry : relax.items()) {
    const std::string& distribution = entry.key();
    for (const std::string& requirement : strings_at(relax, distribution.c_str())) {
      info.relaxed_requirements[distribution].insert(requirement);
    }
  }
  return info;
}

}  // namespace

const std::string* BuildInfo::component_of(const RootPath& path) const {
  for (RootPath ancestor = path; !ancestor.is_root(); ancestor = ancestor.parent()) {
    const auto component = component_of_path.find(ancestor.str());
    if (component != component_of_path.end()) return &component->second;
  }
  return nullptr;
}

BuildInfo BuildInfo::read(const Inventory& inventory) {
  const std::string_view text = inventory.text_of(RootPath(kit_names::kBuildInfoFile));
  if (text.empty()) return {};

  BuildInfo info;
  try {
    info = parse_build_info(text);
  } catch (const Error&) {
    // The audit goes on, and every finding keeps its usual severity.
    return {};
  }

  for (const std::string& line : split(inventory.text_of(RootPath(kit_names::kInstalledFilesList)), '\n')) {
    if (has_nul_byte(line)) continue;
    const auto [component, path] = cut(line, ' ');
    if (path) info.component_of_path[inventory.resolve(RootPath(*path)).str()] = component;
  }
  return info;
}

}  // namespace slipway::audit
