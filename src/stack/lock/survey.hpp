#pragma once

// Searches the source of a component for what its build needs and does not declare: CUDA's compiler and
// libraries, and the packages that its build files load. The files are only read as text.

#include "stack/lock/lock.hpp"
#include "stack/lock/source_files.hpp"

namespace slipway::stack {

// Skips the paths in Source::ignored.
Survey survey_source(const Component& component, const SourceFiles& files);

}  // namespace slipway::stack
