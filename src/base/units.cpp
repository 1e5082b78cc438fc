#include "base/units.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/text.hpp"

namespace slipway {

std::optional<uint64_t> parse_size(std::string_view text) {
  double number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;
  const std::string unit = lower(trim({end, last}));
  if (!unit.empty() && unit != "b") {
    const size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string rest = unit.substr(1);
    if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib"))
      return std::nullopt;
    number *= std::pow(rest == "b" ? 1000.0 : 1024.0, power + 1);
  }
  if (!(number >= 0 && number < 9e18)) return std::nullopt;
  return static_cast<uint64_t>(std::llround(number));
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::array kUnits{"kB", "MB", "GB", "TB"};
  double value = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  for (; value >= 999.95 && unit + 1 < kUnits.size(); ++unit) value /= 1000;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::string format_memory(uint64_t bytes) {
  return bytes < kGiB ? fmt::format("{} MiB", (bytes + kMiB / 2) / kMiB)
                      : fmt::format("{:.1f} GiB", static_cast<double>(bytes) / kGiB);
}

std::string format_duration(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.1f}s", seconds);
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string format_time(int64_t time) {
  const std::time_t seconds = time / kNanosecondsPerSecond;
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 32> buffer{};
  std::string text(buffer.data(), std::strftime(buffer.data(), buffer.size(), "%FT%T", &parts));
  if (const int64_t fraction = time % kNanosecondsPerSecond; fraction > 0) {
    text += fmt::format(".{:09}", fraction);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text + "Z";
}

}  // namespace slipway
