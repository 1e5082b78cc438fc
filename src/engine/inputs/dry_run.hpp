#pragma once

// A dry run, as in `slipway plan`, computes cache keys and runs no step.

#include <string>
#include <utility>

#include "base/error.hpp"

namespace slipway::engine {

// A dry run only hashes the files of a build context, and adds no file content to the store (Slipway's
// local cache directory).
// The trees of a dry run therefore serve only for cache keys.
enum class DryRun { No, Yes };

// Thrown in a dry run when a cache key cannot be computed without a download or an unpacked image.
// The message becomes the reason why the step "may run".
class UnknownInDryRun : public Error {
 public:
  explicit UnknownInDryRun(std::string reason) : Error(Fault::Host, std::move(reason)) {}
};

}  // namespace slipway::engine
