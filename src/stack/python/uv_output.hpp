#pragma once

// Turns the output of `uv pip compile` into "pins" for the lock file: the exact version and the file hashes
// of each Python package.

#include <string>
#include <vector>

#include "stack/lock/lock.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// One solution in two of uv's output formats. Each format lacks something that the other has.
struct UvOutput {
  std::string requirements;  // a requirements.txt, with a comment that names the index of each package
  std::string pylock;        // a pylock.toml, with the URL and the hash of each file
};

// Leaves out the packages that the image's own projects provide (request.provided_versions). Throws an
// UnresolvableError if a package has no file that can be pinned.
std::vector<PinnedPackage> read_uv_output(const ResolveRequest& request, const UvOutput& output);

}  // namespace slipway::stack
