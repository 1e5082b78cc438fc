#pragma once

// The Python environments of a stack, and what is asked of the indexes for each. They are resolved apart, so
// that a change to the image's packages rebuilds no component, and a build may have tools of other versions
// than the image.

#include "stack/lock/lock.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// Their names in the lock.
std::string environment_of(const Image& image);
std::string environment_of(const Component& component);
// Shared by all that are built against the same components; empty if there are none.
std::string environment_below(const Stack& stack, const Component& component);

// What these components need at run time.
ResolveRequest resolve_request_for(const Stack& stack, const std::vector<const Component*>& components);
// Without the image's files, which the next two read.
ResolveRequest resolve_request_for(const Stack& stack, const Image& image, const Lock& lock);
void add_pylock_of(const Stack& stack, const Image& image, ResolveRequest& question);
// Returns the files that were read, from the stack's directory; none if their bytes alone do not decide the
// result.
Words add_requirements_files_of(const Stack& stack, const Image& image, ResolveRequest& question);
ResolveRequest resolve_request_for(const Stack& stack, const Component& component, const Lock& lock);

// The tools that a component which compiles at run time must have in one version, in its build and its
// images.
Words jit_tools_of(const Stack& stack, const Component& component);
// Whether anything in this image accepts a distribution in any version.
bool is_relaxed(const Stack& stack, const Image& image, const std::string& name);
// What a component's build takes from conda-forge.
Words conda_tools_of(const Stack& stack, const Component& component);
// The requirement that picks a prebuilt component.
std::string requirement_of(const Component& component);
bool wants_conda_python(const Stack& stack);

}  // namespace slipway::stack
