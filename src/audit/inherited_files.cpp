// Works out which files of a base image are used by the stack (a TOML description of an image) that is built
// on top. Starting from the stack's own layers, its Python packages and the image's entrypoint, the search
// follows Python requirements and shared-library dependencies.

#include "audit/inherited_files.hpp"

#include <algorithm>

#include "audit/loader.hpp"
#include "audit/python/requirement.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Evaluates the requirement's environment marker (PEP 508) with only the variable "extra" defined. So a
// requirement of an extra is ruled out, while a marker with any other variable cannot be evaluated, and is
// assumed to hold.
bool may_apply_without_extras(const Requirement& requirement) {
  return evaluate_marker(requirement.marker, {{"extra", ""}}).value_or(true);
}

}  // namespace

InheritedFiles::InheritedFiles(const ReachInput& input, const Reach& reach, const ImageOrigin& origin)
    : inventory_(input.inventory),
      packages_(input.packages),
      base_layer_count_(origin.base_layers),
      used_distributions_(origin.wanted) {
  add_distributions_installed_by_stack();
  add_files_of_command(reach);
  add_required_distributions();
  find_loaded_binaries(input.loader);
}

bool InheritedFiles::is_unused_base_path(const RootPath& path) const {
  // Findings about the whole image have the root as their path.
  if (path.is_root()) return false;
  const auto first_below = loaded_files_.lower_bound(path / " ");
  const bool holds_loaded_file = first_below != loaded_files_.end() && path.contains(*first_below);
  if (loaded_files_.contains(path) || holds_loaded_file) return false;
  return !is_changed_by_stack(path) && !is_in_used_distribution(path);
}

bool InheritedFiles::stack_loads_library(const std::string& name) const {
  const std::string prefix = "lib" + lower(name);
  return std::ranges::any_of(loaded_files_,
                             [&](const RootPath& path) { return lower(path.name()).starts_with(prefix); });
}

bool InheritedFiles::is_changed_by_stack(const RootPath& path) const {
  for (size_t i = base_layer_count_; i < inventory_.layers.size(); ++i) {
    if (image::find(inventory_.layers[i].diff, path)) return true;
  }
  return false;
}

bool InheritedFiles::is_in_used_distribution(const RootPath& path) const {
  const Package* owner = packages_.owner(path);
  if (owner != nullptr) return owner->is_python() && used_distributions_.contains(owner->name);

  // RECORD lists only files, so the .dist-info directory itself has no owner.
  return std::ranges::any_of(packages_.installed(), [&](const Package& package) {
    return package.metadata_path == path && used_distributions_.contains(package.name);
  });
}

void InheritedFiles::add_distributions_installed_by_stack() {
  for (const Package& package : packages_.installed()) {
    if (package.is_python() && is_changed_by_stack(package.metadata_path / "METADATA")) {
      used_distributions_.insert(package.name);
    }
  }
}

// Adds the requirements of the used distributions, until a pass adds nothing new.
void InheritedFiles::add_required_distributions() {
  size_t count_before_pass = 0;
  while (count_before_pass != used_distributions_.size()) {
    count_before_pass = used_distributions_.size();
    for (const Package& package : packages_.installed()) {
      if (!package.is_python() || !used_distributions_.contains(package.name)) continue;
      for (const std::string& text : package.requirements) {
        const Requirement requirement = Requirement::parse(text);
        if (may_apply_without_extras(requirement)) used_distributions_.insert(requirement.name);
      }
    }
  }
}

void InheritedFiles::add_files_of_command(const Reach& reach) {
  loaded_files_.insert(inventory_.resolve(RootPath(kit_names::kPythonProgram)));
  for (const auto& [path, cause] : reach.python_files) {
    if (!cause.is_command) continue;
    loaded_files_.insert(path);
    if (const Package* owner = packages_.owner(path)) used_distributions_.insert(owner->name);
  }
  for (const Load& load : reach.loads) {
    if (load.cause.is_command) loaded_files_.insert(load.alternatives.front()->path);
  }
}

void InheritedFiles::find_loaded_binaries(Loader& loader) {
  const std::set<RootPath> programs = loaded_files_;
  for (const Binary& binary : loader.binaries()) {
    const RootPath& path = binary.path;
    const bool is_used =
        is_changed_by_stack(path) || is_in_used_distribution(path) || programs.contains(path);
    if (!is_used) continue;

    const Process process = loader.load(binary);
    for (const LoadedObject& object : process.objects) loaded_files_.insert(object.binary->path);
  }
}

}  // namespace slipway::audit
