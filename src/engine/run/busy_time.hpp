#pragma once

// Adds up the time during which at least one of several overlapping activities was going on.

#include <algorithm>
#include <vector>

namespace slipway::engine {

class BusyTime {
 public:
  // The activities must be added in the order of their ends.
  void add(double start, double end) {
    for (; !periods_.empty() && periods_.back().end >= start; periods_.pop_back()) {
      start = std::min(start, periods_.back().start);
      seconds_ -= periods_.back().end - periods_.back().start;
    }
    periods_.push_back({.start = start, .end = end});
    seconds_ += end - start;
  }

  double seconds() const { return seconds_; }

 private:
  struct Period {
    double start;
    double end;
  };

  std::vector<Period> periods_;  // in order, and without overlaps
  double seconds_ = 0;
};

}  // namespace slipway::engine
