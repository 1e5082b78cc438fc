#pragma once

// The Python environments of a stack, and what is asked of the indexes for each. They are resolved apart, so
// that a change to the image's packages rebuilds no component, and a build may have tools of other versions
// than the image.

#include "stack/resolver.hpp"

namespace slipway::stack {

// Their names in the lock.
std::string environment_of(const Image& image);
std::string environment_of(const Component& component);
// Shared by all that are built against the same components; empty if there are none.
std::string environment_below(const Stack& stack, const Component& component);

// What these components need at run time.
Question question_for(const Stack& stack, const std::vector<const Component*>& components);
// Without the image's files of requirements, which `add_files_of` reads.
Question question_for(const Stack& stack, const Image& image);
void add_files_of(const Stack& stack, const Image& image, Question& question);
Question question_for(const Stack& stack, const Component& component, const Lock& lock);

// What a component's build takes from conda-forge.
Words conda_tools_of(const Stack& stack, const Component& component);
// The requirement that picks a prebuilt component.
std::string requirement_of(const Component& component);
bool wants_conda_python(const Stack& stack);

}  // namespace slipway::stack
