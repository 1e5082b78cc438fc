#pragma once

// The patterns of --targets, which select targets by name with the shell's wildcards.

#include <string>
#include <vector>

namespace slipway::driver {

bool has_wildcard(const std::string& pattern);

// The names that match a pattern, in the order of the patterns and then of `names`, and each name once.
// A pattern that starts with a wildcard matches only `main_names`, which are some of the `names`.
// A pattern that matches nothing is an input error.
std::vector<std::string> select_targets(const std::vector<std::string>& patterns,
                                        const std::vector<std::string>& names,
                                        const std::vector<std::string>& main_names);

}  // namespace slipway::driver
