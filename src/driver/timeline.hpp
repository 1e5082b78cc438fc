#pragma once

#include <map>
#include <optional>
#include <vector>

#include "events/listener.hpp"

namespace slipway::driver {

// What a build did, and when.
struct Timeline {
  struct Entry {
    events::Task task;
    double start = 0;  // seconds since the build began
    double end = 0;
    std::optional<events::Outcome> outcome;  // unset if it never ended

    bool is_unfinished() const {
      return outcome != events::Outcome::Done && outcome != events::Outcome::Cached;
    }
  };
  struct Stage {
    std::string name;
    double seconds = 0;  // in its own steps
    double cpu_seconds = 0;
    uint64_t peak_memory = 0;
    int steps = 0;
    int cached = 0;
  };

  uint64_t build = 0;
  double seconds = 0;
  std::map<int, Entry> entries;  // by id

  std::vector<Stage> stages() const;
  // The stages, and the tasks after them, that each held up the next; with the time that each spent on the
  // path.
  std::vector<std::pair<std::string, double>> critical_path() const;
  // Empty if no step began.
  std::string summary() const;
  // In the trace event format, which Perfetto and Chrome read.
  std::string trace() const;
};

}  // namespace slipway::driver
