#pragma once

// Reads the small text files of /proc and /sys.
//
// Such a file may be absent on this kernel, or may vanish together with its process. Therefore these
// functions treat a file that cannot be read as empty, and throw no error.

#include <cstdint>
#include <optional>
#include <string>

#include "base/fd.hpp"

namespace slipway::sandbox {

// Returns up to 8 KiB from the start of the file, using a single read.
std::string read_kernel_file(const fs::path& file);

// Returns the word at `index` of a one-line file, such as cpu.max, as a number.
// Returns nullopt for a missing word, and for "max" and "-1", which the kernel uses for "no limit".
std::optional<uint64_t> number_in(const fs::path& file, size_t index = 0);

// Returns the number that follows `key` in a file of "KEY NUMBER" lines, such as memory.stat.
// A unit after the number is ignored. The keys of /proc/meminfo include their colon.
std::optional<uint64_t> number_for_key(const fs::path& file, const std::string& key);

}  // namespace slipway::sandbox
