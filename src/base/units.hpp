#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace slipway {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kGiB = 1024 * kMiB;
constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

// "1.5GB" counts in powers of 1000; "2GiB" and a bare "2g" in powers of 1024.
std::optional<uint64_t> parse_size(std::string_view text);
std::string format_size(uint64_t bytes);      // "2.8 GB"
std::string format_memory(uint64_t bytes);    // "256 MiB", "1.4 GiB"
std::string format_duration(double seconds);  // "0.4s", "3m05s", "2h10m"

// Times are nanoseconds since 1970.
int64_t now();
std::string format_time(int64_t time);  // RFC 3339, in UTC

}  // namespace slipway
