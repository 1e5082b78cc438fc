#pragma once

// Adds the tools that a component's build needs and that neither the stack nor the project declares.
// The evidence is the lock's survey of the source (stack/lock/survey.hpp).

#include "stack/lock/lock.hpp"

namespace slipway::stack {

// Adds the Python packages that the build files import, and those that a well-known build back end asks for.
// An import of another component's package adds that component to `against`.
void add_imported_tools(Component& component, const LockedComponent& locked, const Stack& stack);

// Fills in Component::cuda_tools. The stack's Python, and its toolkit's version, must be settled.
void choose_cuda_tools(Component& component, const Stack& stack, const Lock& lock);
// The same for a devel image, which gets the libraries of all its components' builds.
void choose_cuda_tools(Image& image, const Stack& stack, const Lock& lock);

}  // namespace slipway::stack
