// Keeps track of the room on a disk while a step runs, and holds the thresholds at which a disk counts as
// full.

#include "engine/run/room_gauge.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace slipway::engine {
namespace {

// A file system refuses a write while it still reports some free blocks, so a disk counts as full a little
// early. A larger margin misses fewer failed writes, but refuses more steps that only just fit.
// The margin is a fraction of a small disk.
constexpr uint64_t kLargestFullDiskMargin = 4 * kMiB;
constexpr uint64_t kFullDiskMarginDivisor = 64;
// Overlayfs needs a few inodes of its own in order to create one file.
constexpr double kNoInodesLeft = 4;

// A step can use up this much while the measuring thread waits for a core.
constexpr double kFewBytesLeft = 64 * kMiB;
constexpr double kFewInodesLeft = 1000;

// Higher rates mean more frequent measurements. These are above what writes to the page cache reach.
constexpr double kFastestBytesPerSecond = 16e9;
constexpr double kFastestInodesPerSecond = 500e3;

}  // namespace

RoomGauge RoomGauge::for_bytes(uint64_t disk_size) {
  const uint64_t margin = std::min(disk_size / kFullDiskMarginDivisor, kLargestFullDiskMargin);
  return RoomGauge(
      {.none = static_cast<double>(margin), .low = kFewBytesLeft, .fastest_rate = kFastestBytesPerSecond});
}

RoomGauge RoomGauge::for_inodes() {
  return RoomGauge({.none = kNoInodesLeft, .low = kFewInodesLeft, .fastest_rate = kFastestInodesPerSecond});
}

void RoomGauge::add(double seconds, uint64_t room) {
  Measurement next{.seconds = seconds, .room = static_cast<double>(room), .rate = 0};
  if (next.room <= scale_.none) has_run_out_ = true;
  if (next.room <= scale_.low) has_been_low_ = true;

  if (latest_ && seconds > latest_->seconds) {
    const double gap = seconds - latest_->seconds;
    next.rate = std::min((latest_->room - next.room) / gap, scale_.fastest_rate);

    // A late measurement can miss the moment at which the disk was full. The sign of such a moment is that
    // the room was about to run out, and has then grown.
    const bool was_about_to_run_out = latest_->room <= scale_.low && latest_->rate * gap >= latest_->room;
    if (was_about_to_run_out && next.room > latest_->room) has_run_out_ = true;
  }
  latest_ = next;
}

double RoomGauge::seconds_left() const {
  if (!latest_) return 0;
  return latest_->room / scale_.fastest_rate;
}

}  // namespace slipway::engine
