#pragma once

// Writes the output type=squashfs: the root file system as a single file, which Apptainer and enroot can run.

#include <cstdint>
#include <optional>

#include "base/units.hpp"
#include "exporter/fixed_mtimes.hpp"
#include "exporter/output.hpp"
#include "image/config.hpp"
#include "store/contents.hpp"

namespace slipway::exporter {

// SquashFS stores a time as an unsigned 32-bit number of seconds, so from 1970 to 2106.
constexpr TimeRange kSquashfsTimes{.earliest = 0, .latest = int64_t{UINT32_MAX} * kNanosecondsPerSecond};

// Throws unless the mksquashfs program is installed.
void require_mksquashfs();

// Writes `tree` to `output.dest`, and adds the files from which those two runtimes read the environment and
// the command of `config`. The output appears atomically.
// `source_date` is the file system's creation time, in nanoseconds. If it is unset, the current time is used.
void write_squashfs(const Output& output, const image::NodePtr& tree, const image::Config& config,
                    store::ContentStore& contents, std::optional<int64_t> source_date);

}  // namespace slipway::exporter
