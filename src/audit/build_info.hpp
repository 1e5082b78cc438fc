#pragma once

// Reads the build info, which Slipway records under /usr/share/slipway in an image that it builds from a
// stack (a TOML file that lists the image's GPUs and its components, the projects to compile or install). The
// build info tells the audit which apparent faults the stack's author has chosen on purpose.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "audit/inventory.hpp"

namespace slipway::audit {

// A project of the stack. Each field but the name may be empty.
struct StackComponent {
  std::string name;
  std::string version;
  std::string source;  // as the stack gives it
  std::string commit;
  std::string sha256;  // of the source's archive
  std::vector<std::string> distributions;
};

// A shell script that must succeed on a GPU.
struct GpuSmokeTest {
  std::string name;
  std::string script;
};

struct BuildInfo {
  std::vector<StackComponent> components;
  std::vector<GpuSmokeTest> gpu_smoke_tests;
  // The Python distributions whose wheels the build has compiled.
  std::set<std::string> built_distributions;
  // For each component that is built for fewer GPUs than its stack: the processors, such as "sm_90", that the
  // component is built for. A component is listed under its own name, and under its distributions' names.
  std::map<std::string, std::set<std::string>> declared_processors;
  // For each Python distribution: the names of its requirements that the stack allows to be unmet.
  std::map<std::string, std::set<std::string>> relaxed_requirements;
  // The Python distributions that the stack's components build, or claim to provide.
  std::set<std::string> provided_distributions;
  // For each path that a component installed: the component's name.
  std::map<std::string, std::string> component_of_path;

  // The name of the component that installed the path, or a directory above the path. May be null.
  const std::string* component_of(const RootPath& path) const;

  // The result is empty if the image has no build info, or if the build info is malformed.
  static BuildInfo read(const Inventory& inventory);
};

}  // namespace slipway::audit
