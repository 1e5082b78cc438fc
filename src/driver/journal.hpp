#pragma once

// The record of a build, in builds/NUMBER of the store: `events`, with one JSON object a line, and ID.log for
// each task that printed something. Lines are only ever appended, so a killed build's record is whole up to
// its end.

#include <mutex>

#include "base/stopwatch.hpp"
#include "driver/request.hpp"
#include "driver/timeline.hpp"
#include "store/store.hpp"

namespace slipway::driver {

// Passes all on to another listener. A record that cannot be written does not stop the build.
class Journal final : public events::Listener {
 public:
  explicit Journal(events::Listener& next) : next_(next) {}

  // Gives the build its number.
  void open(store::Store& store, const BuildRequest& request);
  Timeline timeline();

  void started(const events::Task& task) override;
  void changed(const events::Task& task) override;
  void output(int task, std::string_view data) override;
  void finished(int task, events::Outcome outcome) override;
  void warning(const Warning& warning) override { next_.warning(warning); }

 private:
  void append(const Timeline::Entry& entry) const;

  events::Listener& next_;
  std::mutex mutex_;
  Stopwatch watch_;
  Timeline timeline_;
  Fd directory_;  // locked, which tells gc that it is in use
  Fd events_;
  std::map<int, Fd> logs_;
};

// A build, as its record has it.
struct PastBuild {
  // The latest first; those that were started in the current directory, or that built it, before all others.
  static std::vector<PastBuild> all(store::Store& store);
  // With `id` empty, the first of those.
  static PastBuild find(store::Store& store, const std::string& id);

  // The first that failed, else the first that was stopped; null if all ended well.
  const Timeline::Entry* failure() const;
  bool is_running() const { return is_locked(directory); }
  fs::path log_of(const Timeline::Entry& entry) const {
    return directory / (std::to_string(entry.task.id) + ".log");
  }

  fs::path directory;
  std::string started_in;
  std::string context;
  std::string time;
  std::vector<std::string> secrets;  // the flags, which say where they are
  std::vector<std::string> agents;
  Timeline timeline;
  bool is_from_here = false;
};

}  // namespace slipway::driver
