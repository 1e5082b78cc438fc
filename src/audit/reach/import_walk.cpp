// Follows the required imports of Python modules. Each module is visited once, and keeps the first cause.

#include "audit/reach/import_walk.hpp"

#include <algorithm>
#include <utility>

#include "audit/knowledge/knowledge.hpp"
#include "audit/python/statements.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// How far below a namespace, such as `google`, packages are looked for.
constexpr int kMaxNamespaceDepth = 2;
// Bounds the recursion over the parents of a module.
constexpr size_t kMaxModuleNameSize = 1000;

// Packages install these by mistake, or for their developers.
bool is_for_developers(const std::string& name) {
  static const std::set<std::string> names{"benchmark", "benchmarks", "conftest", "doc",        "docs",
                                           "example",   "examples",   "scripts",  "setup",      "test",
                                           "testing",   "tests",      "tools",    "__pycache__"};
  return names.contains(name);
}

// "a.b" for "a.b.c". Empty for a top-level name.
std::string parent_module(const std::string& name) {
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

std::string submodule(const std::string& parent, const std::string& name) {
  if (parent.empty() || name.empty()) return parent + name;
  return parent + "." + name;
}

}  // namespace

ImportWalk::ImportWalk(const ReachInput& input, PythonPath path, Reach& reach)
    : input_(input), path_(std::move(path)), reach_(reach), finder_(input, path_.version) {}

void ImportWalk::add_absence(Absence::Kind kind, const std::string& name, const RootPath& importer) {
  reach_.absences.push_back({.kind = kind,
                             .name = name,
                             .needed_by = importer,
                             .cause = cause_,
                             .python_version = path_.version,
                             .may_be_off_the_path = package_changes_search_path_});
}

// Imports the module's parents first, as Python does.
const PythonModule& ImportWalk::import_module(const std::string& name, const RootPath& importer) {
  const auto [entry, is_new] = modules_.try_emplace(name);
  PythonModule& module = entry->second;
  if (!is_new || name.empty() || name.size() > kMaxModuleNameSize) return module;

  const std::string parent = parent_module(name);
  const std::vector<RootPath>& directories =
      parent.empty() ? path_.directories : import_module(parent, importer).directories;
  const std::string last_name = name.substr(name.rfind('.') + 1);
  if (!last_name.empty()) module = finder_.find(directories, last_name);
  const auto editable = path_.editables.find(name);
  if (editable != path_.editables.end() && module.files.empty())
    module = finder_.find({editable->second.parent()}, editable->second.name());
  load(name, module, importer);
  return module;
}

void ImportWalk::load(const std::string& name, const PythonModule& module, const RootPath& importer) {
  if (module.files.empty()) return;
  const RootPath& file = module.files.front();

  if (module.kind == PythonModule::Kind::Deleted) {
    add_absence(Absence::Kind::Deleted, file.str(), importer);
  } else if (module.kind == PythonModule::Kind::OtherPython) {
    add_absence(Absence::Kind::OtherPython, file.str(), importer);
  } else if (module.kind == PythonModule::Kind::Extension) {
    Load extension{.cause = cause_};
    for (const RootPath& build : module.files) {
      if (const Binary* binary = input_.loader.binary_at(build)) extension.alternatives.push_back(binary);
    }
    if (!extension.alternatives.empty()) reach_.loads.push_back(std::move(extension));
  } else {
    reach_.python_files.emplace(file, cause_);
    const bool is_package = !module.directories.empty();
    unread_.push_back({.file = file,
                       .package = is_package ? name : parent_module(name),
                       .top_level_name = cut(name, '.').before});
  }
}

void ImportWalk::queue(const Importer& importer, const PythonCode& code) {
  queue_.push_back(importer);
  queue_.back().imports += code.required_imports;
  optional_imports_[importer.top_level_name] += code.optional_imports;
  for (const std::string& library : code.opened_libraries) open_library(library, importer.file);
  for (const std::string& library : code.bundled_libraries) open_bundled_library(library, importer.file);

  if (!code.changes_search_path) return;
  if (input_.inventory.site_packages_of(importer.file) || importer.top_level_name == "sitecustomize")
    package_changes_search_path_ = true;
  changers_of_search_path_.insert(importer.top_level_name);
  const bool is_installed =
      input_.inventory.site_packages_of(importer.file) || !python_version_of_site(importer.file).empty();
  if (!is_installed) application_changes_search_path_ = true;
}

void ImportWalk::open_library(const std::string& name, const RootPath& importer) {
  const bool is_path = name.find('/') != std::string::npos;
  if (is_path && !name.starts_with('/')) return;  // the working directory decides

  const std::optional<RootPath> found = is_path ? RootPath(name) : input_.loader.find_on_default_path(name);
  if (found && input_.inventory.find(*found)) {
    if (const Binary* binary = input_.loader.binary_at(*found))
      reach_.loads.push_back({.alternatives = {binary}, .cause = cause_});
    return;
  }
  // A library of that name anywhere may have been loaded before.
  const bool may_be_loaded = !is_path && !input_.loader.binaries_named(name).empty();
  const bool is_from_host = !input_.inventory.is_system() || is_driver_library(RootPath(name).name());
  if (!may_be_loaded && !is_from_host) add_absence(Absence::Kind::Library, name, importer);
}

void ImportWalk::open_bundled_library(const std::string& name, const RootPath& importer) {
  Load library{.cause = cause_};
  for (const Binary* binary : input_.loader.binaries_named(name)) {
    if (importer.parent().contains(binary->path)) library.alternatives.push_back(binary);
  }
  if (!library.alternatives.empty()) reach_.loads.push_back(std::move(library));
}

void ImportWalk::follow_import(const Importer& importer, const PythonImport& statement) {
  std::string base;
  if (statement.level > 0) {
    base = importer.package;
    for (size_t level = 1; level < statement.level; ++level) base = parent_module(base);
    if (base.empty()) return;
  }
  const std::string name = submodule(base, statement.module);
  const PythonModule& module = import_module(name, importer.file);
  // A name after `import` is a submodule if there is such a file, and otherwise an attribute.
  if (!module.directories.empty()) {
    for (const std::string& member : statement.names) import_module(submodule(name, member), importer.file);
  }

  if (module.kind != PythonModule::Kind::Absent || statement.may_be_absent) return;
  // An installed package may well make up its submodules, as `six` does. An application's own package does
  // not.
  const std::string top_level_name = cut(name, '.').before;
  const PythonModule& top = import_module(top_level_name, importer.file);
  const bool is_in_application = top.kind == PythonModule::Kind::Source && !top.directories.empty() &&
                                 python_version_of_site(top.directories.front()).empty() &&
                                 !input_.inventory.site_packages_of(top.directories.front()) &&
                                 !import_module(parent_module(name), importer.file).directories.empty();
  const Importer place{.file = importer.file, .top_level_name = importer.top_level_name};
  if (top.kind == PythonModule::Kind::Absent) unresolved_.emplace_back(place, top_level_name);
  if (is_in_application) unresolved_.emplace_back(place, name);
}

// Reading takes most of the walk's time, so the files that are due are read side by side.
void ImportWalk::read_unread_files() {
  constexpr size_t kFilesWorthAThread = 4;
  const std::vector<Importer> files = std::exchange(unread_, {});
  std::vector<PythonCode> codes(files.size());
  const auto threads =
      static_cast<unsigned>(std::min<size_t>(1 + files.size() / kFilesWorthAThread, usable_cores()));
  parallel_for(
      files.size(), [&](size_t i) { codes[i] = input_.inventory.read_script_at(files[i].file).python; },
      threads);
  for (size_t i = 0; i < files.size(); ++i) queue(files[i], codes[i]);
}

void ImportWalk::follow_queue() {
  while (!queue_.empty() || !unread_.empty()) {
    if (queue_.empty()) read_unread_files();
    const Importer importer = std::move(queue_.front());
    queue_.pop_front();
    for (const PythonImport& statement : parse_imports(importer.imports)) follow_import(importer, statement);
  }

  // Only now is it known whether any of the code has changed the search path.
  for (const auto& [importer, name] : std::exchange(unresolved_, {})) {
    const bool may_have_no_file = name.starts_with('_') || knowledge().modules_without_files.contains(name);
    const bool may_be_elsewhere = !path_.is_complete || application_changes_search_path_ ||
                                  changers_of_search_path_.contains(importer.top_level_name);
    if (!name.empty() && !may_have_no_file && !may_be_elsewhere)
      add_absence(Absence::Kind::Module, name, importer.file);
  }
}

void ImportWalk::run_command(const PythonRun& run) {
  cause_ = {.text = "the image's command",
            .is_command = run.certainty != Certainty::Optional,
            .is_sure = run.certainty == Certainty::Sure};
  if (!path_.standard_library.is_root())
    reach_.python_files.emplace(path_.standard_library / "os.py", cause_);
  import_module("sitecustomize", RootPath());
  if (!run.script.is_root()) reach_.python_files.emplace(run.script, cause_);
  queue({.file = run.script, .imports = run.code.main_imports}, run.code);

  if (!run.module.empty()) {
    queue_.push_back({.imports = run.module + " __main__\n"});
    follow_queue();
    const PythonModule& module = import_module(run.module, RootPath());
    if (module.kind == PythonModule::Kind::Source && module.directories.empty()) {
      queue_.push_back(
          {.file = module.files.front(),
           .package = parent_module(run.module),
           .imports = input_.inventory.read_script_at(module.files.front()).python.main_imports});
    }
    // Unlike an import statement, -m needs a real file for each part of the name.
    const std::string main_module = module.directories.empty() ? run.module : run.module + ".__main__";
    const bool has_parent = !import_module(parent_module(main_module), RootPath()).directories.empty();
    const bool is_understood =
        path_.is_complete && !changers_of_search_path_.contains(cut(run.module, '.').before);
    const bool is_absent = import_module(main_module, RootPath()).kind == PythonModule::Kind::Absent;
    if (is_absent && has_parent && is_understood) add_absence(Absence::Kind::Module, main_module, RootPath());
  }
  follow_queue();
}

void ImportWalk::import_root(const std::string& name, int namespace_depth) {
  cause_ = {.text = "import " + name};
  const PythonModule& module = import_module(name, RootPath());
  follow_queue();
  if (module.kind != PythonModule::Kind::Namespace || namespace_depth == kMaxNamespaceDepth) return;

  for (const RootPath& directory : module.directories) {
    for (const auto& [child_name, child] : input_.inventory.find(directory)->children) {
      if (child->is_directory() && is_python_identifier(child_name) && !is_for_developers(child_name)) {
        import_root(submodule(name, child_name), namespace_depth + 1);
      }
    }
  }
}

void ImportWalk::import_packages_of(const RootPath& site) {
  for (const auto& [file_name, child] : input_.inventory.find(site)->children) {
    const auto [name, extension] = cut(file_name, '.');
    const Binary* binary = file_name.ends_with(".so") ? input_.loader.binary_at(site / file_name) : nullptr;
    const bool is_module =
        !extension || *extension == "py" || (binary != nullptr && binary->dynamic->is_python_module);
    if (is_module && is_python_identifier(name) && !is_for_developers(name)) import_root(name, 0);
  }
}

void ImportWalk::import_source_packages() {
  std::map<std::string, RootPath> packages = path_.editables;
  for (const RootPath& tree : path_.source_trees) {
    for (const auto& [name, child] : input_.inventory.find(tree)->children) {
      if (child->child("__init__.py") && is_python_identifier(name) && !is_for_developers(name))
        packages.emplace(name, tree / name);
    }
  }
  for (const auto& [name, directory] : packages) {
    if (reach_.source_packages.insert(input_.inventory.resolve(directory)).second) import_root(name, 0);
  }
  for (const auto& [source, named_by] : path_.absent_sources)
    add_absence(Absence::Kind::Source, source.str(), named_by);
}

std::set<std::string> ImportWalk::optional_names_in(const std::string& top_level_name) const {
  std::set<std::string> names;
  const auto entry = optional_imports_.find(top_level_name);
  if (entry == optional_imports_.end()) return names;
  for (const PythonImport& statement : parse_imports(entry->second)) {
    names.insert(statement.module.substr(statement.module.rfind('.') + 1));
    names.insert(statement.names.begin(), statement.names.end());
  }
  return names;
}

}  // namespace slipway::audit
