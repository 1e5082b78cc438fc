#pragma once

// Reads the text files of /proc and /sys.
//
// Such a file may be absent on this kernel, or may vanish together with its process. Therefore these
// functions treat a file that cannot be read as empty, and throw no error.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace slipway::sandbox {

// Returns the whole content of the file.
std::string read_kernel_file(const fs::path& file);

// Reads no more of the file than `prefix` is long, so the file may be of any kind and size.
bool file_starts_with(const fs::path& file, std::string_view prefix);

// Returns the word at `index` of a one-line file, such as cpu.max, as a number.
// Returns nullopt for a missing word, and for "max" and "-1", which the kernel uses for "no limit".
std::optional<uint64_t> number_in(const fs::path& file, size_t index = 0);

// Returns the number that follows `key` in a file of "KEY NUMBER" lines, such as memory.stat.
// A unit after the number is ignored. The keys of /proc/meminfo include their colon.
std::optional<uint64_t> number_for_key(const fs::path& file, const std::string& key);

// Like number_for_key(), for the content of a file that has been read already.
std::optional<uint64_t> number_after_key(std::string_view text, std::string_view key);

// Returns the size in a line such as "VmSwap: 16 kB", in bytes. Returns 0 if there is no such line.
uint64_t bytes_after_key(std::string_view text, std::string_view key);

}  // namespace slipway::sandbox
