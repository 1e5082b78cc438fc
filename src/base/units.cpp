// Parses sizes such as "2GiB", and formats sizes, durations and timestamps for people to read.

#include "base/units.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/text.hpp"

namespace slipway {
namespace {

// Just below 2^63, the limit of std::llround().
constexpr double kMaxParsedSize = 9e18;

// `unit` is in lower case, such as "", "b", "k", "mb" or "gib". Returns nullopt for an unknown unit.
std::optional<double> bytes_per_unit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;

  const size_t prefix_index = std::string_view("kmgt").find(unit.front());
  if (prefix_index == std::string_view::npos) return std::nullopt;
  const size_t exponent = prefix_index + 1;

  const std::string_view suffix = unit.substr(1);
  if (suffix == "b") return std::pow(1000.0, exponent);
  if (suffix.empty() || suffix == "ib") return std::pow(1024.0, exponent);
  return std::nullopt;
}

}  // namespace

std::optional<uint64_t> parse_size(std::string_view text) {
  double number = 0;
  const char* text_end = text.data() + text.size();
  const auto [number_end, error] = std::from_chars(text.data(), text_end, number, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;

  const std::optional<double> multiplier = bytes_per_unit(lower(trim({number_end, text_end})));
  if (!multiplier) return std::nullopt;

  const double bytes = number * *multiplier;
  const bool is_in_range = bytes >= 0 && bytes < kMaxParsedSize;  // false for NaN
  if (!is_in_range) return std::nullopt;
  return static_cast<uint64_t>(std::llround(bytes));
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);

  constexpr std::array kUnits{"kB", "MB", "GB", "TB"};
  constexpr double kRoundsToThousand = 999.95;
  double value = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  while (value >= kRoundsToThousand && unit + 1 < kUnits.size()) {
    value /= 1000;
    ++unit;
  }
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::string format_memory(uint64_t bytes) {
  if (bytes >= kGiB) return fmt::format("{:.1f} GiB", static_cast<double>(bytes) / kGiB);
  const uint64_t rounded_mebibytes = (bytes + kMiB / 2) / kMiB;
  return fmt::format("{} MiB", rounded_mebibytes);
}

std::string format_duration(double seconds) {
  constexpr double kRoundsToOneMinute = 59.95;
  if (seconds < kRoundsToOneMinute) return fmt::format("{:.1f}s", seconds);

  const long long whole_seconds = std::llround(seconds);
  const long long minutes = whole_seconds / 60;
  if (minutes < 60) return fmt::format("{}m{:02}s", minutes, whole_seconds % 60);
  return fmt::format("{}h{:02}m", minutes / 60, minutes % 60);
}

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Unsigned arithmetic keeps an extreme timestamp from being undefined behaviour.
int64_t to_nanoseconds(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kNanosecondsPerSecond + time.tv_nsec);
}

std::string format_time(int64_t time) {
  const std::time_t seconds = time / kNanosecondsPerSecond;
  std::tm calendar_time{};
  ::gmtime_r(&seconds, &calendar_time);

  std::array<char, 32> buffer{};
  const size_t length = std::strftime(buffer.data(), buffer.size(), "%FT%T", &calendar_time);
  std::string text(buffer.data(), length);

  // The fraction has no trailing zeros, and is omitted for a whole second.
  const int64_t nanoseconds = time % kNanosecondsPerSecond;
  if (nanoseconds > 0) {
    text += fmt::format(".{:09}", nanoseconds);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text + "Z";
}

}  // namespace slipway
