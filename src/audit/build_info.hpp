#pragma once

// Reads the build info, which Slipway records under /usr/share/slipway in an image that it builds from a
// stack (a TOML file that lists the image's GPUs and its components, the projects to compile or install). The
// build info tells the audit which apparent faults the stack's author has chosen on purpose.

#include <map>
#include <set>
#include <string>

#include "audit/inventory.hpp"

namespace slipway::audit {

struct BuildInfo {
  // For each component that is built for fewer GPUs than its stack: the processors, such as "sm_90", that the
  // component is built for. A component is listed under its own name, and under its distributions' names.
  std::map<std::string, std::set<std::string>> declared_processors;
  // For each Python distribution: the names of its requirements that the stack allows to be unmet.
  std::map<std::string, std::set<std::string>> relaxed_requirements;
  // The Python distributions that the stack's components build, or claim to provide.
  std::set<std::string> provided_distributions;
  // For each path that a component installed: the component's name.
  std::map<std::string, std::string> component_of_path;

  // The result is empty if the image has no build info, or if the build info is malformed.
  static BuildInfo read(const Inventory& inventory);
};

}  // namespace slipway::audit
