#pragma once

// Reads the journals of earlier and running builds. A journal is a directory in the store (Slipway's local
// data directory), with a file of task events and a log for each task that printed anything.

#include <string>
#include <vector>

#include "base/files.hpp"
#include "driver/timeline.hpp"
#include "store/store.hpp"

namespace slipway::driver {

// The names of the files in a journal's directory.
constexpr const char* kJournalEventsFile = "events";
inline std::string journal_log_name(int task_id) { return std::to_string(task_id) + ".log"; }

// The contents of one build's journal.
struct PastBuild {
  // Every build that started a task. The builds with `is_from_here` come first, and each group starts with
  // its latest build.
  static std::vector<PastBuild> all(store::Store& store);
  // The build with the number `id`, or the first result of all() if `id` is empty.
  // A build that does not exist is an input error.
  static PastBuild find(store::Store& store, const std::string& id);

  // The task that best explains why the build ended: the first failed task, or else the first task that was
  // interrupted or never ended. Null if every task succeeded.
  const Timeline::Entry* failure() const;

  bool is_running() const { return is_locked(directory); }
  // The file does not exist if the task printed nothing.
  fs::path log_path(const Timeline::Entry& entry) const {
    return directory / journal_log_name(entry.task.id);
  }

  fs::path directory;                // the journal's directory in the store
  std::string started_in;            // the build's working directory
  std::string context;               // an absolute path; empty if the build context was not local
  std::string time;                  // when the build started, in the format of RFC 3339
  std::vector<std::string> secrets;  // the values of --secret, which only say where the secrets are
  std::vector<std::string> agents;   // the values of --ssh
  std::string jobs_cache;            // the shared cache of the cluster jobs, as the value of --cache-from
  Timeline timeline;
  bool is_from_here = false;  // whether `started_in` or `context` is this process's working directory
};

}  // namespace slipway::driver
