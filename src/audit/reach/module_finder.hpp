#pragma once

// Finds the file of a Python module in an audited image, as Python's own finder would.

#include <map>
#include <string>
#include <vector>

#include "audit/reach/reach.hpp"

namespace slipway::audit {

struct PythonModule {
  enum class Kind {
    Absent,
    Source,
    Extension,
    Namespace,    // a directory without __init__.py
    Deleted,      // a package lists the file, but the file does not exist
    OtherPython,  // an extension module for another version of Python
  };

  Kind kind = Kind::Absent;
  // Several only for an extension module with builds among which its package chooses.
  std::vector<RootPath> files;
  // For a package, the directories of its submodules.
  std::vector<RootPath> directories;
};

class ModuleFinder {
 public:
  // `input` must outlive this object. An empty `python_version` accepts the extension modules of any version.
  ModuleFinder(const ReachInput& input, const std::string& python_version);

  // `name` has no dot.
  PythonModule find(const std::vector<RootPath>& directories, const std::string& name);

 private:
  // A directory's files, deleted libraries included, by the part of their names before the first dot.
  using Listing = std::multimap<std::string, std::string>;

  const Listing& listing_of(const RootPath& directory);
  PythonModule find_file(const RootPath& directory, const std::string& name);

  const ReachInput& input_;
  std::string abi_tag_;  // such as "cpython-312"
  std::map<RootPath, Listing> listings_;
};

}  // namespace slipway::audit
