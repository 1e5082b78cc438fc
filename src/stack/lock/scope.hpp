#pragma once

// How much a part of a stack matters to the command that locks it.
// The main image always matters, since every build prefers its versions.

#include "stack/stack.hpp"

namespace slipway::stack {

enum class Need {
  Unneeded,  // of another target: its entry is kept if it is fresh, and nothing is fetched for it
  Optional,  // of a variant, when the whole stack is locked: its fault is only a warning
  Required,
};

// `target` is what is to be built; it is empty when the whole stack is locked.
Need need_of(const Image& image, const std::string& target);
Need need_of(const Stack& stack, const Component& component, const std::string& target);

}  // namespace slipway::stack
