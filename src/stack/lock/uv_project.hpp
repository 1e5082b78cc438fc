#pragma once

// Reads a project that uv manages: the versions in its uv.lock, and the settings in [tool.uv] of its
// pyproject.toml.

#include <string>

#include "stack/lock/host_tools.hpp"
#include "stack/lock/lock.hpp"
#include "stack/lock/source_files.hpp"

namespace slipway::stack {

// The value for UvProject::inputs. Empty if the component has no uv.lock, or does not use that file.
// A published sdist, and a project with a built-in recipe, are libraries, whose uv.lock is for their
// developers.
std::string uv_project_inputs(const Component& component, const SourceFiles& files);

// Runs uv on the host, with no network, and on copies of the files. `project` is the result of
// read_project().
UvProject read_uv_project(const Component& component, const Project& project, const SourceFiles& files,
                          HostTools& tools);

}  // namespace slipway::stack
