#pragma once

// Finds out which build system a component (a project that is built for an image) uses, and which Python
// packages it requires. The source files are only read as text. None of the project's code is run.

#include <string>

#include "stack/lock/lock.hpp"
#include "stack/lock/source_files.hpp"

namespace slipway::stack {

// How thoroughly a setuptools project is examined.
enum class ProjectDepth {
  TopLevel,  // as in Slipway 0.1.0: only the top level of setup.py, and no .egg-info
  Full,      // also the variables of the function that calls setup(), and the .egg-info of an sdist
};

// A setup.py, a setup.cfg or a requirements file is parsed by the host's Python.
Project read_project(const Component& component, const SourceFiles& files, ProjectDepth depth);

// A digest of everything besides the source that the result of read_project() depends on.
// `patch_pins` is LockedComponent::patches.
std::string project_inputs(const Component& component, const Variables& patch_pins);

}  // namespace slipway::stack
