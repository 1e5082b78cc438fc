#include "audit/inherited.hpp"

#include <algorithm>

#include "audit/loader.hpp"
#include "audit/python_versions.hpp"
#include "base/text.hpp"

namespace slipway::audit {

InheritedFiles::InheritedFiles(const Inventory& inventory, const Packages& packages,
                               const StackOrigin& origin)
    : inventory_(inventory), packages_(packages), base_layers_(origin.base_layers) {
  find_used_distributions(origin.wanted);
  const std::set<RootPath> programs = started_programs();
  Loader loader(inventory);
  for (const Binary& binary : loader.binaries()) {
    if (!is_changed(binary.path) && !is_of_used_distribution(binary.path) && !programs.contains(binary.path))
      continue;
    for (const Process::Member& member : loader.load(binary).members) loaded_.insert(member.binary->path);
  }
}

bool InheritedFiles::is_idle(const RootPath& path) const {
  return !path.is_root() && !is_changed(path) && !loaded_.contains(path) && !is_of_used_distribution(path);
}

bool InheritedFiles::loads_library(const std::string& name) const {
  const std::string start = "lib" + lower(name);
  return std::ranges::any_of(loaded_,
                             [&](const RootPath& path) { return lower(path.name()).starts_with(start); });
}

bool InheritedFiles::is_changed(const RootPath& path) const {
  for (size_t i = base_layers_; i < inventory_.layers.size(); ++i) {
    if (image::find(inventory_.layers[i].diff, path)) return true;
  }
  return false;
}

bool InheritedFiles::is_of_used_distribution(const RootPath& path) const {
  const Package* owner = packages_.owner(path);
  if (owner != nullptr) return owner->kind == "python" && used_distributions_.contains(owner->name);
  return std::ranges::any_of(packages_.all(), [&](const Package& package) {
    return package.record == path && used_distributions_.contains(package.name);
  });
}

void InheritedFiles::find_used_distributions(const std::set<std::string>& wanted) {
  used_distributions_ = wanted;
  for (const Package& package : packages_.all()) {
    if (package.kind == "python" && is_changed(package.record / "METADATA"))
      used_distributions_.insert(package.name);
  }
  for (size_t known = 0; known != used_distributions_.size();) {
    known = used_distributions_.size();
    for (const Package& package : packages_.all()) {
      if (package.kind != "python" || !used_distributions_.contains(package.name)) continue;
      for (const std::string& requirement : package.requirements) {
        const Requirement need = Requirement::parse(requirement);
        if (marker_holds(need.marker, {{"extra", ""}}) != false) used_distributions_.insert(need.name);
      }
    }
  }
}

// The stack's Python, and what the image's entrypoint and command start with.
std::set<RootPath> InheritedFiles::started_programs() const {
  std::set<RootPath> programs{inventory_.resolve(RootPath("/opt/python/bin/python3"))};
  if (!inventory_.config) return programs;
  for (const auto* words : {&inventory_.config->entrypoint, &inventory_.config->cmd}) {
    if (words->empty()) continue;
    programs.insert(inventory_.resolve(RootPath(words->front())));
    for (const std::string& directory : inventory_.variable("PATH"))
      programs.insert(inventory_.resolve(RootPath(directory) / words->front()));
  }
  return programs;
}

}  // namespace slipway::audit
