#pragma once

#include "stack/lock/lock.hpp"
#include "stack/lock/source_files.hpp"

namespace slipway::stack {

// Slipway 0.1.0 read only the top level of a setup.py, and no .egg-info.
enum class ProjectDepth { TopLevel, Full };

// What a component's source says of itself, read without running any of it.
Project read_project(const Component& component, const SourceFiles& files,
                     ProjectDepth depth = ProjectDepth::Full);

// Of the component's settings that `read_project` heeds.
std::string project_inputs(const Component& component, const Variables& patches);

}  // namespace slipway::stack
