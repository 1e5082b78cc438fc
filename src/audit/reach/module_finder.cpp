// Finds the file of a Python module. In each directory, Python takes the first of: a package with an
// __init__, an extension module, and a source file. Only if no directory has any of them, plain directories
// form a namespace.

#include "audit/reach/module_finder.hpp"

#include "base/text.hpp"

namespace slipway::audit {

using ModuleKind = PythonModule::Kind;

ModuleFinder::ModuleFinder(const ReachInput& input, const std::string& python_version)
    : input_(input), abi_tag_(".cpython-" + replace_all(python_version, ".", "")) {}

const ModuleFinder::Listing& ModuleFinder::listing_of(const RootPath& directory) {
  const auto [entry, is_new] = listings_.try_emplace(directory);
  Listing& listing = entry->second;
  if (!is_new) return listing;

  const auto add = [&](const std::string& name) {
    if (name.ends_with(".so")) listing.emplace(cut(name, '.').before, name);
  };
  if (const image::NodePtr node = input_.inventory.find(directory)) {
    for (const auto& [name, child] : node->children) add(name);
  }
  for (const auto& [path, package] : input_.deleted_libraries) {
    if (path.parent() == directory) add(path.name());
  }
  return listing;
}

PythonModule ModuleFinder::find_file(const RootPath& directory, const std::string& name) {
  const Inventory& inventory = input_.inventory;
  std::map<ModuleKind, std::vector<RootPath>> extensions;
  const auto [begin, end] = listing_of(directory).equal_range(name);
  for (auto entry = begin; entry != end; ++entry) {
    const std::string& file = entry->second;
    ModuleKind kind = ModuleKind::Extension;
    if (!inventory.find(directory / file)) kind = ModuleKind::Deleted;
    const bool is_tagged = file.find(".cpython-") != std::string::npos;
    if (is_tagged && file.find(abi_tag_) == std::string::npos) kind = ModuleKind::OtherPython;
    extensions[kind].push_back(directory / file);
  }

  if (extensions.contains(ModuleKind::Extension))
    return {.kind = ModuleKind::Extension, .files = extensions[ModuleKind::Extension]};
  const RootPath source = directory / (name + ".py");
  if (inventory.find(source)) return {.kind = ModuleKind::Source, .files = {source}};
  if (inventory.find(directory / (name + ".pyc")))
    return {.kind = ModuleKind::Source, .files = {directory / (name + ".pyc")}};
  if (!extensions.empty()) return {.kind = extensions.begin()->first, .files = extensions.begin()->second};
  if (input_.packages.owner(source) != nullptr) return {.kind = ModuleKind::Deleted, .files = {source}};
  return {};
}

PythonModule ModuleFinder::find(const std::vector<RootPath>& directories, const std::string& name) {
  PythonModule fallback;
  std::vector<RootPath> namespace_directories;
  for (const RootPath& directory : directories) {
    PythonModule package = find_file(directory / name, "__init__");
    package.directories = {directory / name};
    PythonModule module = find_file(directory, name);
    for (PythonModule* candidate : {&package, &module}) {
      if (candidate->kind == ModuleKind::Source || candidate->kind == ModuleKind::Extension)
        return std::move(*candidate);
      if (fallback.kind == ModuleKind::Absent && candidate->kind != ModuleKind::Absent) fallback = *candidate;
    }

    const image::NodePtr node = input_.inventory.find(directory / name);
    if (node && node->is_directory()) namespace_directories.push_back(directory / name);
  }

  // Several packages may list the empty __init__.py of a shared directory, and uninstalling one removes that
  // file. But a directory of stubs, such as torch/_C, does not stand in for a deleted extension module.
  const bool lacks_only_init = fallback.kind == ModuleKind::Absent || !fallback.directories.empty();
  if (!namespace_directories.empty() && lacks_only_init)
    return {.kind = ModuleKind::Namespace, .directories = namespace_directories};
  return fallback;
}

}  // namespace slipway::audit
