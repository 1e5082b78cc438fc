#pragma once

// Keeps the files and the description of an "attempt", which is one execution of a RUN's command.
//
// Each attempt has a directory under local/steps/ in the store (Slipway's data directory).
// That directory holds the upper directory of the container's overlay.
// The directory is removed only after the command has succeeded.
// After any failure, even `kill -9` or a full disk, the command's files are therefore already in place for
// `slipway shell` and --resume.

#include <cstdint>
#include <optional>
#include <string>

#include "base/fd.hpp"
#include "base/files.hpp"
#include "engine/run/mount_points.hpp"
#include "engine/run/run_spec.hpp"
#include "engine/schedule/step_place.hpp"
#include "store/store.hpp"

namespace slipway::engine {

class Attempt {
 public:
  enum class Start {
    Clean,    // on the files of the earlier steps
    Resumed,  // on those files, with a failed attempt's files on top
  };

  // Creates the directory of a new attempt. While this object lives, open() refuses the attempt.
  explicit Attempt(store::Store& store);

  // Opens an attempt that has ended, by its name.
  // Unset if the attempt is gone, is still running, or has a record that cannot be read.
  // Removes the attempt only if its record is absent or damaged.
  static std::optional<Attempt> open(store::Store& store, const std::string& name);

  // Records what the attempt runs. Call just before the command starts.
  void begin(StepPlace place, RunSpec spec, MountPoints& mount_points, Start start);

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
  const RunSpec& spec() const { return spec_; }
  bool is_resumed() const { return start_ == Start::Resumed; }
  int64_t start_time() const { return start_time_; }

  // How long the command ran. Unset if the build was killed before record_failure().
  std::optional<double> seconds() const;

  // The snapshot (state of the file system) that the earlier steps produced: spec().snapshot without the
  // files of any resumed attempt.
  const store::SnapshotPtr& clean_start() const;

  // The root file system as the command left it. The attempt stays intact, and can be read again.
  // Throws if the files were not flushed before a restart, or if the base image has left the store.
  image::NodePtr files() const;

 private:
  Attempt(store::Store& store, fs::path directory, Fd lock);

  std::string encode_record() const;
  void decode_record(store::Decoder& in);

  store::Store* store_;
  fs::path directory_;
  Fd lock_;  // on directory_
  StepPlace place_;
  RunSpec spec_;
  Start start_ = Start::Clean;
  int64_t start_time_ = 0;
  std::string boot_id_;  // of the machine when the command started
  std::string encoded_mount_points_;
};

}  // namespace slipway::engine
