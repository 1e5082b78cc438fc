#pragma once

// Lints a Dockerfile or a stack (a TOML description of an image), for `slipway check` and for --check.

#include <vector>

#include "base/fd.hpp"
#include "base/finding.hpp"
#include "cli/build_flags.hpp"

namespace slipway::cli {

// `path` is the file, its directory, or "-" for standard input.
std::vector<Finding> check_build_file(fs::path path, const BuildFlags& flags);

// Carries out --check: prints the findings about the file that the flags would build.
// Returns the exit status. As in buildx, a warning of one of BuildKit's rules is enough to fail.
int run_check_flag(const BuildFlags& flags);

}  // namespace slipway::cli
