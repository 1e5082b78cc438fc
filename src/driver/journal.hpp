#pragma once

// Writes the journal of a build, which `slipway logs` and `slipway shell` later read through PastBuild.
//
// Each build has a directory builds/NUMBER in the store (Slipway's local data directory), with these files:
//
//   events   One JSON object on each line. The first line describes the build. Each further line holds the
//            whole state of one task, and replaces any earlier line for that task.
//   ID.log   The output of the task with that ID, if the task printed anything.
//
// The files are only appended to, so the journal of a killed build is valid up to the moment of the kill.

#include <map>
#include <mutex>
#include <string_view>

#include "base/stopwatch.hpp"
#include "driver/request.hpp"
#include "driver/timeline.hpp"
#include "store/store.hpp"

namespace slipway::driver {

// A listener that records each event, and forwards the event to another listener. Thread-safe.
// A failure to write an event or a log does not stop the build.
class Journal final : public events::Listener {
 public:
  explicit Journal(events::Listener& next) : next_(next) {}

  // Assigns the build's number, creates the build's directory, and removes the oldest journals.
  // Call this function before the first task starts.
  void open(store::Store& store, const BuildRequest& request);

  // A copy of the timeline so far.
  Timeline timeline();

  void started(const events::Task& task) override;
  void changed(const events::Task& task) override;
  void output(int task, std::string_view data) override;
  void finished(int task, events::Outcome outcome) override;
  void warning(const Warning& warning) override { next_.warning(warning); }

 private:
  void write_task(const Timeline::Entry& entry) const;

  events::Listener& next_;

  std::mutex mutex_;  // guards the members below
  Stopwatch stopwatch_;
  Timeline timeline_;
  Fd directory_;  // has a shared flock(), which tells gc and `slipway logs` that the build is running
  Fd events_file_;
  std::map<int, Fd> log_files_;  // of the running tasks, by task ID
};

}  // namespace slipway::driver
