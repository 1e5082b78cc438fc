#pragma once

#include "store/contents.hpp"

namespace slipway::exporter {

// `after` with `time` on all that differs from `before`, so that equal files are equal whenever they were
// made.
//
// Python trusts a .pyc only if it holds its source's time. Each one that was right for such a source gets the
// new time written into it, and one that was stale stays so.
image::NodePtr with_fixed_times(const image::NodePtr& before, const image::NodePtr& after, int64_t time,
                                store::ContentStore& contents);

// The path of a .pyc's source; any other path as it is.
std::string source_of(const std::string& path);

}  // namespace slipway::exporter
