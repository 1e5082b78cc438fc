#pragma once

// Checks and opens the destinations of a build's outputs: the files and directories given by `-o dest=PATH`.

#include <functional>
#include <vector>

#include "base/stream.hpp"
#include "exporter/output.hpp"

namespace slipway::exporter {

// Throws an input error if any output could not be written to its destination. Nothing on disk is changed.
// The check runs before the build, so that a mistyped path does not waste a long build.
void check_destinations(const std::vector<Output>& outputs);

// Opens `dest`, and calls `write_contents` to write an archive to it. The path "-" means standard output.
// A regular file is replaced atomically. Standard output, a pipe or a device receives the bytes as a stream.
void write_archive_to(const fs::path& dest, const std::function<void(Writer&)>& write_contents);

}  // namespace slipway::exporter
