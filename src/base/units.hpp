#pragma once

// Sizes, durations and timestamps: constants, parsing, and formatting for people.

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace slipway {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kGiB = 1024 * kMiB;
constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;
constexpr double kMillisecondsPerSecond = 1000;

// Parses a number of bytes with an optional unit in any letter case. Returns nullopt for invalid text.
// "1.5GB" counts in powers of 1000. "2GiB" and "2g" count in powers of 1024.
std::optional<uint64_t> parse_size(std::string_view text);

// Formats a file size in powers of 1000, such as "2.8 GB".
std::string format_size(uint64_t bytes);
// Formats an amount of memory in powers of 1024, such as "256 MiB" or "1.4 GiB".
std::string format_memory(uint64_t bytes);
// Formats a duration as "0.4s", "3m05s" or "2h10m".
std::string format_duration(double seconds);

// The current time in nanoseconds since the Unix epoch.
int64_t now();
// Converts a time of stat() to nanoseconds since 1970.
int64_t to_nanoseconds(const timespec& time);
// Formats nanoseconds since the Unix epoch as RFC 3339 in UTC, such as "2025-04-01T12:00:00.5Z".
std::string format_time(int64_t time);

}  // namespace slipway
