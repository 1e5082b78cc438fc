#pragma once

#include <functional>
#include <vector>

#include "base/stream.hpp"
#include "exporter/output.hpp"

namespace slipway::exporter {

// Throws for outputs that could not be written as things stand. Changes nothing.
void check_destinations(const std::vector<Output>& outputs);

// Has `write` make an archive at `dest`. A file appears whole or not at all; standard output, a pipe or a
// device gets the bytes as they come.
void write_archive_to(const fs::path& dest, const std::function<void(Writer&)>& write);

}  // namespace slipway::exporter
