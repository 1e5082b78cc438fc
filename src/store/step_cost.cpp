// Writes and reads the "cost" of an unfinished RUN: the time that it would take to make the RUN's files
// again. Garbage collection uses the cost to decide which failed steps' files to delete first.

#include "store/step_cost.hpp"

#include <fcntl.h>

#include <cmath>
#include <cstdint>
#include <exception>
#include <string>

#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::store {
namespace {

constexpr const char* kStepCostFile = "cost";
constexpr double kCostTicksPerSecond = 1000;

}  // namespace

void record_step_cost(const fs::path& step_directory, double seconds) {
  try {
    // The number only grows, so the file is overwritten in place.
    // An update then never leaves the file empty if Slipway is killed, and needs no new block on a full disk.
    const std::string ticks = std::to_string(std::llround(seconds * kCostTicksPerSecond));
    Fd::open(step_directory / kStepCostFile, O_WRONLY | O_CREAT, 0600).write(ticks);
  } catch (const std::exception&) {
    // A stale cost is no reason to stop the command.
  }
}

std::optional<double> recorded_step_cost(const fs::path& step_directory) {
  const fs::path file = step_directory / kStepCostFile;
  if (!is_file(file)) return std::nullopt;
  const std::optional<uint64_t> ticks = parse_number<uint64_t>(read_file(file));
  if (!ticks) return std::nullopt;
  return static_cast<double>(*ticks) / kCostTicksPerSecond;
}

}  // namespace slipway::store
