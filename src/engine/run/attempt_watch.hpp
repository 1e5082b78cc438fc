#pragma once

// Watches an "attempt", one execution of a RUN's command, from a background thread. The thread
//   - records how long the command has run, so that the attempt's cost is known even after `kill -9`;
//   - measures the room on the disks that the command writes to (see room_gauge.hpp).

#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/stopwatch.hpp"
#include "engine/run/attempt.hpp"
#include "engine/run/diagnosis.hpp"
#include "engine/run/disk.hpp"
#include "engine/run/room_gauge.hpp"

namespace slipway::engine {

// A disk on which a command has met a limit.
struct FullDisk {
  std::string directory;  // a directory of the host on that disk
  std::string shortage;   // what has run out, as a noun for a message
};

class AttemptWatch {
 public:
  // Call after Attempt::begin(), once the attempt's cache mounts exist.
  AttemptWatch(store::Store& store, const Attempt& attempt);

  // Call when the command has ended. Returns a disk that was full at some moment, if there is one.
  // `complaint` is what the command's output has said of disks. A command may print such words for other
  // reasons, so they count only if the measurements make them credible.
  std::optional<FullDisk> finish(DiskComplaint complaint);

 private:
  struct WatchedDisk {
    Disk disk;
    RoomGauge bytes;
    RoomGauge inodes;
  };

  void add_disk(const fs::path& directory, Disk::Reserve reserve);
  double measure_disks();
  void watch_until_stopped(const std::stop_token& stop);

  const Attempt& attempt_;
  Stopwatch stopwatch_;
  std::vector<WatchedDisk> disks_;
  std::jthread thread_;  // declared last, so that the thread ends before the other members are destroyed
};

}  // namespace slipway::engine
