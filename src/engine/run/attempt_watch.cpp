// The thread that accompanies a RUN's command. The thread records the time that has gone into the command's
// files, and notices if the disk of the root file system or of a cache mount fills up.

#include "engine/run/attempt_watch.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <variant>

#include "base/owners.hpp"
#include "engine/run/cache_mounts.hpp"

namespace slipway::engine {
namespace {

// The bounds on the time between two measurements, which trade processor time against a missed full disk.
// The lower bound is below the time that a shell needs to start the program that frees the space again.
constexpr double kShortestWatchPause = 0.0002;
constexpr double kLongestWatchPause = 0.02;

// After `kill -9`, an attempt's cost is too low by at most this much. Each update is one small write.
constexpr double kCostUpdateSeconds = 0.25;

// The thread competes with the command for a core, and so asks for the lowest real-time priority. The thread
// works for microseconds at a time. Without the privilege, the call fails harmlessly.
void prefer_calling_thread() {
  const sched_param lowest{.sched_priority = 1};
  ::sched_setscheduler(0, SCHED_FIFO, &lowest);
}

bool runs_as_root(const ProcessSpec& process) {
  return process.user.empty() || process.user == "root" || process.user == "0";
}

}  // namespace

AttemptWatch::AttemptWatch(store::Store& store, const Attempt& attempt) : attempt_(attempt) {
  // An overlay is written with the rights of the process that has mounted it, and a cache mount with the
  // rights of the command.
  Disk::Reserve reserve = Disk::Reserve::Unusable;
  if (is_real_root()) reserve = Disk::Reserve::Usable;
  add_disk(attempt.directory().parent_path(), reserve);

  if (!runs_as_root(attempt.spec().process)) reserve = Disk::Reserve::Unusable;
  for (const RunSpec::Mount& mount : attempt.spec().mounts) {
    const auto* cache = std::get_if<plan::CacheMount>(&mount.definition.what);
    if (cache == nullptr || !cache->writable) continue;
    // With sharing=private, the step may be using another directory of the cache, and the cache's primary
    // directory may not exist yet. The parent directory is then watched instead.
    fs::path directory = primary_cache_directory(store, mount.identity);
    if (!fs::exists(directory)) directory = directory.parent_path();
    add_disk(directory, reserve);
  }

  measure_disks();
  thread_ = std::jthread([this](const std::stop_token& stop) { watch_until_stopped(stop); });
}

void AttemptWatch::add_disk(const fs::path& directory, Disk::Reserve reserve) {
  Disk disk(directory, reserve);
  const RoomGauge bytes = RoomGauge::for_bytes(disk.size().bytes);
  const RoomGauge inodes = RoomGauge::for_inodes(disk.size().inodes);
  disks_.push_back({.disk = std::move(disk), .bytes = bytes, .inodes = inodes});
}

// Returns the seconds until the next measurement is due.
double AttemptWatch::measure_disks() {
  double pause = kLongestWatchPause;
  for (auto& [disk, bytes, inodes] : disks_) {
    const Room room = disk.room();
    const double seconds = stopwatch_.seconds();
    bytes.add(seconds, room.bytes);
    inodes.add(seconds, room.inodes);
    pause = std::min({pause, bytes.seconds_left(), inodes.seconds_left()});
  }
  return std::max(pause, kShortestWatchPause);
}

void AttemptWatch::watch_until_stopped(const std::stop_token& stop) {
  prefer_calling_thread();

  // Nothing but the stop request ends a wait early.
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stop_requested;

  double cost_updated_at = 0;
  while (!stop.stop_requested()) {
    if (stopwatch_.seconds() - cost_updated_at >= kCostUpdateSeconds) {
      attempt_.record_cost();
      cost_updated_at = stopwatch_.seconds();
    }
    const std::chrono::duration<double> pause(measure_disks());
    stop_requested.wait_for(lock, stop, pause, [] { return false; });
  }
}

std::optional<FullDisk> AttemptWatch::finish(DiskComplaint complaint) {
  thread_.request_stop();
  thread_.join();
  measure_disks();

  for (const auto& [disk, bytes, inodes] : disks_) {
    if (bytes.has_run_out()) return FullDisk{disk.directory(), "space"};
    if (inodes.has_run_out()) return FullDisk{disk.directory(), "inodes"};
  }
  if (complaint == DiskComplaint::None) return std::nullopt;

  for (const auto& [disk, bytes, inodes] : disks_) {
    const bool is_over_quota = complaint == DiskComplaint::QuotaExceeded && disk.may_have_quota();
    if (is_over_quota) return FullDisk{disk.directory(), "quota"};
    if (bytes.has_been_low()) return FullDisk{disk.directory(), "space"};
    if (inodes.has_been_low()) return FullDisk{disk.directory(), "inodes"};
  }
  return std::nullopt;
}

}  // namespace slipway::engine
