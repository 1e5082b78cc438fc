#pragma once

// Works out where a Python interpreter of an audited image would look for modules: its sys.path.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/start/executable.hpp"

namespace slipway::audit {

struct PythonPath {
  std::string version;                 // such as "3.12"; empty if unknown
  std::vector<RootPath> directories;   // in order, and without symlinks
  std::vector<RootPath> source_trees;  // those of `directories` that PYTHONPATH or a .pth file has added
  // Where setuptools' editable installs keep each top-level package or module, without ".py".
  std::map<std::string, RootPath> editables;
  // The sources of editable installs that do not exist, each with the file that names the source.
  std::map<RootPath, RootPath> absent_sources;
  RootPath standard_library;  // the root if none was found
  // False if modules may also come from elsewhere, such as from the host or from an editable install's
  // finder.
  bool is_complete = false;
};

struct PythonInstallation {
  PythonPath path;
  std::optional<StartFault>
      fault;  // set if the interpreter would not find its standard library or its packages
};

// `interpreter` is the path by which the interpreter is started, since a symlink's place selects the
// environment.
PythonInstallation find_python_installation(const Inventory& inventory, const RootPath& interpreter,
                                            const ProcessState& state);

// The search path of some interpreter that uses this site-packages directory.
PythonPath python_path_of_site(const Inventory& inventory, const RootPath& site);

// Whether the name is like "python" or "python3.12".
bool is_python_name(const std::string& file_name);

// "3.12" for /opt/venv/lib/python3.12/site-packages. Empty if the path names no version.
std::string python_version_of_site(const RootPath& site);

// The value of a key in the file pyvenv.cfg of a virtual environment. Empty if the key or the file is
// missing.
std::string venv_setting(const Inventory& inventory, const RootPath& environment, const std::string& key);

}  // namespace slipway::audit
