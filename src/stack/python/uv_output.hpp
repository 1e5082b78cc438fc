#pragma once

#include "stack/lock/lock.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// The pins in uv's two answers to a question: requirements with the index of each, and a pylock.toml.
// What components provide is left out.
std::vector<PinnedPackage> read_uv_answer(const ResolveRequest& question, const std::string& requirements,
                                          const std::string& pylock);

}  // namespace slipway::stack
