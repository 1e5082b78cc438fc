#pragma once

// Interprets what uv prints on standard error. uv has no machine-readable errors, so its words are matched.
// The version of uv is pinned in stack/python/installers.cpp, which keeps those words stable.

#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/process.hpp"
#include "stack/python/uv_input.hpp"

namespace slipway::stack {

// An input error for a request that has no solution. It lets the resolver try again with weaker requirements.
class UnresolvableError : public Error {
 public:
  UnresolvableError(Error error, Strings suspects)
      : Error(std::move(error)), suspects_(std::move(suspects)) {}

  // The normalised names of the packages that may be at fault. The list can hold other words too.
  const Strings& suspects() const { return suspects_; }

 private:
  Strings suspects_;
};

// Looks in uv's messages for a problem that a change to uv's input would solve: an index that lacks the
// upload times which exclude_newer needs, or a package that uv wanted to build to learn its requirements.
// Returns true if such a change was added to `adjustments`, in which case uv must be run again.
bool adjust_after_uv_run(const CommandResult& run, const ResolveRequest& request, UvAdjustments& adjustments);

// Throws for a failed run. A network failure is an error of the host, and any other failure
// is an UnresolvableError.
[[noreturn]] void throw_uv_error(const CommandResult& run, const ResolveRequest& request);

}  // namespace slipway::stack
