#pragma once

// Works out which files of an audited image are really loaded: by the image's command, or by the import of
// one of its Python packages. A fault in such a file is an error. A fault in any other file is only a note.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "audit/build_info.hpp"
#include "audit/loader.hpp"
#include "audit/packages.hpp"
#include "audit/reach/binary_roles.hpp"
#include "audit/start/start.hpp"

namespace slipway::audit {

// Why a file is loaded.
struct Cause {
  std::string text;  // such as "import cv2"; empty for a binary that the user may run by hand
  bool is_command = false;
  bool is_sure = true;  // false if an entrypoint may have changed what Python finds
};

// One of these binaries must load. Some packages have a build of a library for each toolkit, and pick one.
struct Load {
  std::vector<const Binary*> alternatives;
  Cause cause;
};

// A module or a library that is surely needed, and is not there.
struct Absence {
  enum class Kind {
    Deleted,      // a package lists the file `name`
    OtherPython,  // the module's file `name` is for another version of Python
    Source,       // an editable install names the source `name`
    Module,       // no directory of the search path has the top-level module `name`
    Library,      // Python code opens the library `name`
  };

  Kind kind = Kind::Deleted;
  std::string name;
  RootPath needed_by;  // a Python file; the root for the command itself
  Cause cause;
  std::string python_version;
  bool may_be_off_the_path = false;  // whether some imported code adds directories to sys.path
};

struct Reach {
  std::vector<Load> loads;
  std::map<RootPath, Cause> python_files;
  std::vector<Absence> absences;
  // The directories in which the command's interpreter, or the one in PATH, looks for modules.
  std::set<RootPath> users_python_directories;
  std::set<RootPath> source_packages;  // the packages in editable installs and in PYTHONPATH
  std::set<RootPath> sites;            // every site-packages directory
};

// The arguments that the search needs.
struct ReachInput {
  const Inventory& inventory;
  const Packages& packages;
  const BuildInfo& build_info;
  const ImageUser& user;
  const Start& start;
  const std::map<RootPath, const Package*>& deleted_libraries;
  Loader& loader;
};

Reach find_reach(const ReachInput& input);

}  // namespace slipway::audit
