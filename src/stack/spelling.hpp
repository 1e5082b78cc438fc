#pragma once

// Formats a list of GPU targets for a build system, since each has its own format, or "spelling". PyTorch
// reads "8.0;9.0", CMake reads "80-real;90-real", and other projects read "sm_80 sm_90". A project's build
// settings select a format by giving an example of two targets in that format.

#include <optional>
#include <string>
#include <vector>

#include "stack/stack.hpp"

namespace slipway::stack {

// Formats `targets` with the prefix, number format and separator of `example`, which is a text such as
// "8.0;9.0", "80,90", "sm_80 sm_90", "compute_80,compute_90" or "gfx90a;gfx942".
// Returns nullopt unless the example has a digit, and after the digit a comma, a semicolon or a space.
std::optional<std::string> spell_targets(const std::vector<gpu::Target>& targets, const std::string& example);

// Like spell_targets(), but in a form that the program which reads the environment variable `name` accepts.
std::string spell_variable(const std::string& name, std::vector<gpu::Target> targets,
                           const std::string& example);

// The environment variables that tell the build of a project (a "component") which GPUs to compile for.
Variables gpu_variables(const Component& component);
// The well-known variables for these targets, and the variables in `examples`, each in its example's format.
Variables gpu_variables(const std::vector<gpu::Target>& targets, Variables examples);

// The canonical name of each target, such as "sm_90a", "sm_120+PTX" or "gfx942".
Strings names_of(const std::vector<gpu::Target>& targets);

}  // namespace slipway::stack
