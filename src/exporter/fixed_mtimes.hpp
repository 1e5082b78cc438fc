#pragma once

// Changes the mtimes in a file tree, so that an output has the same bytes in every build.

#include <cstdint>
#include <limits>

#include "base/units.hpp"
#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::exporter {

// The mtime of the files in package layers: 2 January 1980.
// Zip archives cannot hold a local date before 1980, and this time lies in 1980 in every time zone.
constexpr int64_t kPackageFileMtime = 315'619'200 * kNanosecondsPerSecond;

// Returns a copy of `tree` in which every file or directory that differs from `base` has the given mtime.
//
// Python uses a .pyc file only if the file's header records the mtime of its source. When a source's mtime
// changes here, its .pyc files are therefore rewritten, and their new content is added to `contents`.
// A .pyc file that was up to date stays up to date, and a .pyc file that was stale stays stale.
image::NodePtr with_fixed_mtimes(const image::NodePtr& base, const image::NodePtr& tree, int64_t mtime,
                                 store::ContentStore& contents);

// The mtimes that an output can hold, in nanoseconds since 1970.
struct TimeRange {
  int64_t earliest = std::numeric_limits<int64_t>::min();
  int64_t latest = std::numeric_limits<int64_t>::max();
};

// Returns a copy of `tree` in which every mtime lies in `range`. The .pyc files are rewritten as above.
image::NodePtr with_clamped_mtimes(const image::NodePtr& tree, TimeRange range,
                                   store::ContentStore& contents);

}  // namespace slipway::exporter
