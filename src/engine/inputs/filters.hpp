#pragma once

// Applies the patterns of .dockerignore and of COPY --exclude while a directory tree is walked.
// All paths here are relative to the start of the walk, such as "a/b".

#include <string>
#include <vector>

#include "dockerfile/patterns.hpp"
#include "store/scan.hpp"

namespace slipway::engine {

// What a walk should do with an entry. An excluded directory is still searched if a "!" pattern may include
// something below that directory.
store::Visit apply_patterns(const dockerfile::PathFilter& patterns, const std::string& path,
                            bool is_directory);

// A filter that leaves out what the patterns match. Without patterns, the filter is unset.
store::Filter exclude_filter(const std::vector<std::string>& patterns);

// Combines an earlier decision about an entry with the decision of `filter`, which may be unset.
// The stricter decision wins: Skip over Descend, and Descend over Include.
store::Visit narrow_by_filter(store::Visit earlier, const store::Filter& filter, const std::string& path,
                              bool is_directory);

}  // namespace slipway::engine
