#pragma once

// Judges from a series of measurements whether a disk has run out of one resource: bytes or inodes.
//
// Linux does not tell a parent that a write of its child has failed with ENOSPC. And a command may ignore the
// failure, delete a large file, and exit with 0. So the room on the disk is measured while the command runs,
// and the more often the less room there is.

#include <cstdint>
#include <optional>

namespace slipway::engine {

class RoomGauge {
 public:
  // `total` is how much of the resource the disk has in all.
  static RoomGauge for_bytes(uint64_t total);
  static RoomGauge for_inodes(uint64_t total);

  // Takes a measurement. `seconds` is the time on a monotonic clock.
  void add(double seconds, uint64_t room);

  // Whether the resource has run out at some moment.
  bool has_run_out() const { return has_run_out_; }
  // Whether so little was left that the resource could have run out unseen, between two measurements.
  bool has_been_low() const { return has_been_low_; }
  // The time for which the resource lasts at least, after the latest measurement.
  double seconds_left() const;

 private:
  struct Scale {
    double none;          // with no more room than this, a write may fail
    double low;           // see has_been_low()
    double fastest_rate;  // the most that a step is expected to use in a second
  };
  struct Measurement {
    double seconds;
    double room;
    double rate = 0;        // the highest recent use per second
    bool was_late = false;  // at that rate, the resource could have run out since the measurement before
  };

  explicit RoomGauge(Scale scale) : scale_(scale) {}

  Scale scale_;
  std::optional<Measurement> latest_;
  bool has_run_out_ = false;
  bool has_been_low_ = false;
};

}  // namespace slipway::engine
