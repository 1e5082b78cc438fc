#pragma once

// Keeps the files and the description of an "attempt", which is one execution of a RUN's command.
//
// Each attempt has a directory under local/steps/ in the store (Slipway's data directory).
// That directory holds the upper directory of the container's overlay.
// The directory is removed only after the command has succeeded.
// After any failure, even `kill -9` or a full disk, the command's files are therefore already in place for
// `slipway shell` and --resume.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/files.hpp"
#include "base/stopwatch.hpp"
#include "engine/run/mount_points.hpp"
#include "engine/run/run_spec.hpp"
#include "engine/schedule/step_place.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// What tells apart the builds of one step.
struct StepIdentity {
  Digest key;                          // the step's cache key
  std::vector<std::string> variables;  // "NAME=value" for the variables that are part of that key
  Digest build_arguments;              // see Options::build_arguments
};

// For an attempt that goes to another host (shared_attempt.hpp). The place must have its surroundings.
void encode_step(Encoder& out, const StepPlace& place, const StepIdentity& identity);
void decode_step(Decoder& in, StepPlace& place, StepIdentity& identity);

class Attempt {
 public:
  // Creates the directory of a new attempt. While this object lives, open() refuses the attempt.
  explicit Attempt(store::Store& store);

  // Is told why an attempt could not be read.
  using OnUnreadable = std::function<void(const Error&)>;

  // Opens an attempt that has ended, by its name.
  // Unset if the attempt is gone, is still running, or cannot be read.
  // Removes the attempt only if its record is absent or damaged.
  static std::optional<Attempt> open(store::Store& store, const std::string& name,
                                     const OnUnreadable& on_unreadable = {});
  // Opens and visits each attempt of the store that has ended, one at a time.
  static void for_each(store::Store& store, const std::function<void(const Attempt&)>& visit,
                       const OnUnreadable& on_unreadable);

  // Records what the attempt runs. Call just before the command starts.
  // `resumed_cost` is the cost() of the attempt whose files this attempt starts on. Unset for a clean start.
  void begin(StepPlace place, StepIdentity identity, RunSpec spec, MountPoints& mount_points,
             std::optional<double> resumed_cost);

  // Writes cost() to the disk. Call from time to time while the command runs. Any thread may call.
  void record_cost() const;

  // Call after the command has ended without success.
  // Flushes the attempt's files, so that they survive a restart of the machine, and records the duration.
  void record_failure() const;

  // Moves the attempt's files into a temporary directory, whose destruction removes the files.
  // If another process is using the attempt, the files stay and the temporary directory is empty.
  TempDir discard() &&;

  const fs::path& directory() const { return directory_; }
  std::string name() const { return directory_.filename(); }

  // The functions below are valid after begin() or open().

  const StepPlace& place() const { return place_; }
  // Unset for an attempt of Slipway 0.1.0.
  const std::optional<StepIdentity>& identity() const { return identity_; }
  const RunSpec& spec() const { return spec_; }
  bool is_resumed() const { return is_resumed_; }
  int64_t start_time() const { return start_time_; }

  // The seconds that have gone into the attempt's files, in this attempt and in those that it has resumed.
  double cost() const;

  // The snapshot (state of the file system) that the earlier steps produced: spec().snapshot without the
  // files of any resumed attempt.
  const store::SnapshotPtr& clean_start() const;

  // Whether another program has changed the attempt's files, or the files that the command ran on.
  bool has_damaged_files() const;
  // Set if the files are damaged or were not flushed before a restart, or if the base has left the store.
  std::optional<Error> why_files_are_unusable() const;
  // The root file system as the command left it. The attempt stays intact, and can be read again.
  // Throws the error of why_files_are_unusable(), if there is one.
  image::NodePtr files() const;

 private:
  Attempt(store::Store& store, fs::path directory, Fd lock);

  static std::optional<Attempt> open_or_throw(store::Store& store, const std::string& name);
  std::optional<double> flushed_seconds() const;

  // attempt_record.cpp
  std::string encode_record() const;
  void decode_record(std::string_view record);

  store::Store* store_;
  fs::path directory_;
  Fd lock_;  // on directory_
  StepPlace place_;
  std::optional<StepIdentity> identity_;
  RunSpec spec_;
  bool is_resumed_ = false;
  int64_t start_time_ = 0;
  std::string boot_id_;  // of the machine when the command started
  std::string encoded_mount_points_;
  std::optional<Stopwatch> stopwatch_;  // set only in the process that runs the command
  double resumed_cost_ = 0;
};

}  // namespace slipway::engine
