#pragma once

// Rates how much one part of a stack (the TOML description of several images) matters to the command that is
// locking the stack's versions. A part is an image, or a component (a project to build). The downloads and
// errors of a variant, which is any image but the main image, should concern only that variant's users.

#include <string>

#include "stack/stack.hpp"

namespace slipway::stack {

enum class Relevance {
  // The part belongs to another target than the one being built.
  // A fresh entry of the part is kept, but nothing is downloaded, and an error is ignored.
  Unneeded,
  // The whole stack is being locked, and only variants use the part. An error is reported as a warning.
  Optional,
  // An error ends the command.
  Required,
};

// `target` is the build target, such as "image" or "out-vllm". It is empty when the whole stack is locked.
// The main image is always required, because every other environment prefers the main image's versions.
Relevance relevance_of(const Image& image, const std::string& target);

// `component` must be an element of stack.components.
Relevance relevance_of(const Stack& stack, const Component& component, const std::string& target);

}  // namespace slipway::stack
