// Works out the sys.path of a Python interpreter, as CPython's start-up does:
//
//   1. PYTHONPATH.
//   2. The standard library. The interpreter searches upwards from its real file for lib/pythonX.Y/os.py.
//   3. The site-packages of the virtual environment, if pyvenv.cfg lies beside or above the path that was
//   run.
//   4. The site-packages of the user and of the system, unless the virtual environment excludes them.
//
// Each site-packages directory is followed by the directories that its .pth files list.

#include "audit/python/search_path.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "audit/lines.hpp"
#include "audit/python/path_builder.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

std::optional<RootPath> standard_library_in(const Inventory& inventory, const RootPath& prefix,
                                            const std::string& version) {
  for (const char* library : {"lib", "lib64"}) {
    for (const char* suffix : {"", "t"}) {
      const RootPath directory = prefix / library / ("python" + version + suffix);
      if (inventory.find(directory / "os.py") || inventory.find(directory / "os.pyc")) return directory;
    }
  }
  return std::nullopt;
}

// The nearest prefix at or above `directory` that has the standard library. As a last resort, an interpreter
// uses the prefix that it was compiled for, which is usually one of two.
std::optional<RootPath> find_python_prefix(const Inventory& inventory, RootPath directory,
                                           const std::string& version) {
  for (; !directory.is_root(); directory = directory.parent()) {
    if (standard_library_in(inventory, directory, version)) return directory;
  }
  for (const char* prefix : {"/usr/local", "/usr"}) {
    if (standard_library_in(inventory, RootPath(prefix), version)) return RootPath(prefix);
  }
  return std::nullopt;
}

// The versions for which the prefix has a directory lib/pythonX.Y.
std::vector<std::string> versions_in_prefix(const Inventory& inventory, const RootPath& prefix) {
  std::vector<std::string> versions;
  if (const image::NodePtr library = inventory.find(prefix / "lib")) {
    for (const auto& [name, child] : library->children) {
      const std::string version = python_version_of_site(RootPath(name));
      if (!version.empty() && child->is_directory()) versions.push_back(version);
    }
  }
  return versions;
}

std::optional<RootPath> venv_of_interpreter(const Inventory& inventory, const RootPath& interpreter) {
  for (const RootPath& directory : {interpreter.parent(), interpreter.parent().parent()}) {
    if (inventory.find(directory / "pyvenv.cfg")) return directory;
  }
  return std::nullopt;
}

// Whether the file is CPython's own program, and not a wrapper or another implementation.
bool is_cpython(const FileFacts* facts) {
  if (facts == nullptr || !facts->dynamic) return false;
  const DynamicInfo& dynamic = *facts->dynamic;
  return std::ranges::binary_search(dynamic.export_hashes, symbol_hash("Py_BytesMain")) ||
         std::ranges::count(dynamic.imports, "Py_BytesMain", &ImportedSymbol::name) > 0;
}

std::string version_of_interpreter(const Inventory& inventory, const RootPath& real_path,
                                   const std::optional<RootPath>& venv) {
  std::string version = python_version_of_site(RootPath(real_path.name()));
  if (!version.empty()) return version;
  const std::vector<std::string> versions =
      versions_in_prefix(inventory, venv.value_or(real_path.parent().parent()));
  return versions.size() == 1 ? versions.front() : "";
}

}  // namespace

bool is_python_name(const std::string& file_name) {
  static const RE2 pattern(R"(python(?:3(?:\.\d+t?)?)?)");
  return RE2::FullMatch(file_name, pattern);
}

std::string python_version_of_site(const RootPath& site) {
  static const RE2 pattern(R"(/python(3\.\d+))");
  std::string version;
  RE2::PartialMatch(site.str(), pattern, &version);
  return version;
}

std::string venv_setting(const Inventory& inventory, const RootPath& environment, const std::string& key) {
  std::string setting;
  for_each_line(inventory.text_of(environment / "pyvenv.cfg"), [&](std::string_view line) {
    const auto [name, value] = cut(line, '=');
    if (value && trim(name) == key && !has_nul_byte(line)) setting = trim(*value);
  });
  return setting;
}

PythonInstallation find_python_installation(const Inventory& inventory, const RootPath& interpreter,
                                            const ProcessState& state) {
  const RootPath real_path = inventory.resolve(interpreter);
  const std::optional<RootPath> venv = venv_of_interpreter(inventory, interpreter);
  const std::string version = version_of_interpreter(inventory, real_path, venv);
  PathBuilder path(inventory, version);
  for (const std::string& entry : split(state.variable("PYTHONPATH"), ':'))
    path.add_source_tree(state.directory.resolve(entry));

  // An interpreter that was copied into the environment finds its origin through the key "home".
  RootPath origin = real_path.parent();
  if (venv && inventory.resolve(*venv).contains(real_path))
    origin = RootPath(venv_setting(inventory, *venv, "home"));
  const std::string python_home = cut(state.variable("PYTHONHOME"), ':').before;
  std::optional<RootPath> prefix = find_python_prefix(inventory, origin, version);
  if (!python_home.empty()) prefix = RootPath(python_home);

  std::optional<RootPath> standard_library;
  if (prefix) standard_library = standard_library_in(inventory, *prefix, version);
  if (standard_library) path.add_standard_library(*standard_library);
  if (!standard_library) path.give_up_completeness();

  if (venv) path.add_sites_of_prefix(*venv);
  if (!venv || lower(venv_setting(inventory, *venv, "include-system-site-packages")) == "true") {
    std::string user_base = state.variable("PYTHONUSERBASE");
    if (user_base.empty()) user_base = state.variable("HOME") + "/.local";
    path.add_sites_of_prefix(RootPath(user_base));
    if (prefix) path.add_sites_of_prefix(*prefix);
  }

  PythonInstallation installation{.path = path.finish()};
  const image::NodePtr program = image::find(inventory.root, real_path);
  const bool has_zipped_library =
      inventory.find(real_path / ("../../lib/python" + replace_all(version, ".", "") + ".zip")) != nullptr;
  if (!standard_library && !version.empty() && !has_zipped_library && program &&
      is_cpython(inventory.facts_of(*program))) {
    installation.fault = {
        .cause = fmt::format("{} finds no standard library (lib/python{}/os.py) for {}", interpreter.str(),
                             version, python_home.empty() ? origin.str() : "PYTHONHOME=" + python_home),
        .remedy = "copy the interpreter's whole installation into the image",
        .path = interpreter};
  }

  const std::vector<std::string> venv_versions =
      venv ? versions_in_prefix(inventory, *venv) : std::vector<std::string>();
  if (!version.empty() && !venv_versions.empty() && std::ranges::count(venv_versions, version) == 0) {
    installation.fault = {
        .cause = fmt::format("{} leads to Python {}, but the environment's packages are for Python {}",
                             interpreter.str(), version, venv_versions.front()),
        .remedy = "make the environment with the Python that the final image has",
        .path = interpreter};
  }
  return installation;
}

PythonPath python_path_of_site(const Inventory& inventory, const RootPath& site) {
  const std::string version = python_version_of_site(site);
  PathBuilder path(inventory, version);
  const RootPath prefix_of_site = site / "../../..";
  const std::string home = venv_setting(inventory, prefix_of_site, "home");
  const RootPath origin = home.empty() ? prefix_of_site : inventory.resolve(RootPath(home));
  const std::optional<RootPath> prefix = find_python_prefix(inventory, origin, version);

  if (prefix) path.add_standard_library(standard_library_in(inventory, *prefix, version).value_or(*prefix));
  path.add_site(site);
  const bool is_isolated = !home.empty() && lower(venv_setting(inventory, prefix_of_site,
                                                               "include-system-site-packages")) != "true";
  if (prefix && !is_isolated) path.add_sites_of_prefix(*prefix);
  // Which interpreter and which variables the user would choose is not known.
  if (!prefix || !is_isolated) path.give_up_completeness();
  return path.finish();
}

}  // namespace slipway::audit
