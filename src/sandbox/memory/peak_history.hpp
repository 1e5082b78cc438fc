#pragma once

// Predicts how much memory a process will need, from earlier processes that ran the same program.

#include <cstdint>
#include <deque>
#include <map>
#include <string>

namespace slipway::sandbox {

// The peak memory of a step's most recent processes, by program name. All amounts are in bytes.
class PeakHistory {
 public:
  // Records the peak of a process that has exited.
  void add(const std::string& program, uint64_t peak);

  // Estimates the peak of a process that uses `current_memory` so far.
  // Returns 0 if no recorded process of the program grew that large.
  uint64_t expected_peak(const std::string& program, uint64_t current_memory) const;

  // Returns the highest recorded peak of the program, or 0 if the program is unknown.
  uint64_t highest_peak(const std::string& program) const;

  // Returns highest_peak() for every program. The next build of the step starts from these values.
  std::map<std::string, uint64_t> highest_peaks() const;

 private:
  std::map<std::string, std::deque<uint64_t>> peaks_by_program_;  // the oldest peak comes first
};

}  // namespace slipway::sandbox
