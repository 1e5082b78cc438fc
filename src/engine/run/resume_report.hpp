#pragma once

// Makes sure that `build --resume` says what it has resumed, or why it has resumed nothing.
// Without --resume, the functions of this class do nothing.

#include <mutex>
#include <set>
#include <string>

#include "base/error.hpp"
#include "engine/options.hpp"
#include "events/tasks.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// Thread-safe between begin() and finish().
class ResumeReport {
 public:
  ResumeReport(store::Store& store, const Options& options, events::Tasks& tasks)
      : store_(store), options_(options), tasks_(tasks) {}

  // Call before the first step. Notes which failed runs of the project are kept.
  void begin();

  // A RUN continues from the files of a failed run, and has said so.
  void note_resumed();
  // Cluster jobs run the steps, and each step says for itself whether it has been resumed.
  void leave_to_jobs() { note_resumed(); }
  // A RUN starts without such files.
  void note_clean_start();
  // Tells the user of a failed run that is not resumed. The same warning is given only once.
  void warn(const Warning& warning);
  // Like warn(), for a failed run whose record cannot be read.
  void warn_of_unreadable(const Error& error);

  // Call after the last step. If the user has heard nothing so far, warns that nothing was resumed.
  void finish();

 private:
  std::string reason_for_nothing() const;

  store::Store& store_;
  const Options& options_;
  events::Tasks& tasks_;
  std::set<std::string> failed_steps_;  // describes the steps that had a failed run at begin()

  std::mutex mutex_;  // guards the members below
  bool has_resumed_ = false;
  bool has_started_clean_ = false;
  std::set<std::string> warnings_;
};

}  // namespace slipway::engine
