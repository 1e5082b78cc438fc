// Keeps the peak memory of each program's latest processes, and predicts the peak of a running process from a
// percentile of those peaks.

#include "sandbox/memory/peak_history.hpp"

#include <algorithm>
#include <vector>

namespace slipway::sandbox {
namespace {

// More peaks give a steadier estimate. Fewer peaks let the estimate follow a build into its next phase.
constexpr size_t kPeaksPerProgram = 32;
// Bounds the history of a step that runs a great many different programs, such as a test suite.
constexpr size_t kMaxPrograms = 1000;

// Each recorded peak is raised by 1/16, so a process may slightly exceed a peak and still match that peak.
constexpr uint64_t kPeakMarginDivisor = 16;
// The estimate is this percentile of the matching peaks.
// A higher percentile pauses more processes needlessly. A lower percentile risks running out of memory.
constexpr size_t kEstimatePercentile = 75;

}  // namespace

void PeakHistory::add(const std::string& program, uint64_t peak) {
  if (peaks_by_program_.size() >= kMaxPrograms && !peaks_by_program_.contains(program)) return;

  std::deque<uint64_t>& peaks = peaks_by_program_[program];
  peaks.push_back(peak);
  if (peaks.size() > kPeaksPerProgram) peaks.pop_front();
}

uint64_t PeakHistory::expected_peak(const std::string& program, uint64_t current_memory) const {
  const auto entry = peaks_by_program_.find(program);
  if (entry == peaks_by_program_.end()) return 0;

  // Peaks that the process has already passed say nothing about its future.
  std::vector<uint64_t> candidates;
  for (const uint64_t peak : entry->second) {
    const uint64_t peak_with_margin = peak + peak / kPeakMarginDivisor;
    if (peak_with_margin >= current_memory) candidates.push_back(peak_with_margin);
  }
  if (candidates.empty()) return 0;

  std::ranges::sort(candidates);
  return candidates[candidates.size() * kEstimatePercentile / 100];
}

uint64_t PeakHistory::highest_peak(const std::string& program) const {
  const auto entry = peaks_by_program_.find(program);
  if (entry == peaks_by_program_.end()) return 0;
  return std::ranges::max(entry->second);
}

std::map<std::string, uint64_t> PeakHistory::highest_peaks() const {
  std::map<std::string, uint64_t> highest;
  for (const auto& [program, peaks] : peaks_by_program_) highest[program] = std::ranges::max(peaks);
  return highest;
}

}  // namespace slipway::sandbox
