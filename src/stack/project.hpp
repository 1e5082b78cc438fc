#pragma once

#include "stack/lock.hpp"
#include "stack/source_files.hpp"

namespace slipway::stack {

// What a component's source says of itself, read without running any of it.
Project read_project(const Component& component, const SourceFiles& files);

// Of the component's settings that `read_project` heeds.
std::string project_inputs(const Component& component, const Variables& patches);

}  // namespace slipway::stack
