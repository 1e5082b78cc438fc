// Keeps track of the room on a disk while a step runs, and holds the thresholds at which a disk counts as
// full.

#include "engine/run/room_gauge.hpp"

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace slipway::engine {
namespace {

// A file system refuses a write while it still reports some free blocks, so a disk counts as full a little
// early. A larger margin misses fewer failed writes, but refuses more steps that only just fit.
// The margin is 1/64 of the disk, but at most the two amounts below.
constexpr uint64_t kLargestMarginOfBytes = 4 * kMiB;
constexpr uint64_t kLargestMarginOfInodes = 64;
constexpr uint64_t kFullDiskMarginDivisor = 64;

// A command that waits for a core uses nothing for a while, and then goes on as fast as before. So a rate
// of use is remembered, and halves in this time.
constexpr double kRateHalfLifeSeconds = 0.02;

// A step can use up this much while the measuring thread waits for a core.
constexpr double kFewBytesLeft = 64 * kMiB;
constexpr double kFewInodesLeft = 1000;

// The fastest that a step is assumed to fill a disk. Even writes to the page cache are slower.
// Higher rates mean more frequent measurements.
constexpr double kFastestBytesPerSecond = 16e9;
constexpr double kFastestInodesPerSecond = 500e3;

}  // namespace

RoomGauge RoomGauge::for_bytes(uint64_t total) {
  const uint64_t margin = std::min(total / kFullDiskMarginDivisor, kLargestMarginOfBytes);
  return RoomGauge(
      {.none = static_cast<double>(margin), .low = kFewBytesLeft, .fastest_rate = kFastestBytesPerSecond});
}

RoomGauge RoomGauge::for_inodes(uint64_t total) {
  const uint64_t margin = std::min(total / kFullDiskMarginDivisor, kLargestMarginOfInodes);
  return RoomGauge(
      {.none = static_cast<double>(margin), .low = kFewInodesLeft, .fastest_rate = kFastestInodesPerSecond});
}

void RoomGauge::add(double seconds, uint64_t room) {
  Measurement next{.seconds = seconds, .room = static_cast<double>(room)};
  if (next.room <= scale_.none) has_run_out_ = true;
  if (next.room <= scale_.low) has_been_low_ = true;

  if (latest_ && seconds > latest_->seconds) {
    const double gap = seconds - latest_->seconds;
    const double rate_in_gap = std::min((latest_->room - next.room) / gap, scale_.fastest_rate);
    next.rate = std::max(rate_in_gap, latest_->rate * std::exp2(-gap / kRateHalfLifeSeconds));
    next.was_late = latest_->room <= scale_.low && latest_->rate * gap >= latest_->room;

    // A late measurement can miss the moment at which the disk was full. The sign of such a moment is that
    // the room grows again, by the time of the late measurement or just after.
    const bool has_grown = next.room > latest_->room;
    if (has_grown && (next.was_late || latest_->was_late)) has_run_out_ = true;
  }
  latest_ = next;
}

double RoomGauge::seconds_left() const {
  if (!latest_) return 0;
  return latest_->room / scale_.fastest_rate;
}

}  // namespace slipway::engine
