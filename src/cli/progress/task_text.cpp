// Formats two messages about a task of a build, such as a RUN step: the estimated time left, and the last
// lines of output after a failure.

#include "cli/progress/task_text.hpp"

#include "base/terminal_text.hpp"
#include "base/units.hpp"

namespace slipway::cli {
namespace {

// A shorter task would end before the user could read the estimate.
constexpr double kMinEstimatedSeconds = 2;

// In terminal columns. The label of a RUN may hold a whole script.
constexpr size_t kMaxReportLabelWidth = 100;

}  // namespace

std::string time_left(const events::Task& task, double elapsed_seconds) {
  const bool has_useful_estimate = task.expected_seconds >= kMinEstimatedSeconds;
  const double remaining_seconds = task.expected_seconds - elapsed_seconds;
  if (!has_useful_estimate || remaining_seconds <= 0) return "";
  return "about " + format_duration(remaining_seconds) + " left";
}

std::string failure_report(const std::string& task_label, const LogTail& tail) {
  std::string quoted_lines;
  for (const std::string& line : tail.last_lines(LogTail::kCapacity)) quoted_lines += "  | " + line + "\n";
  if (quoted_lines.empty()) return "";
  return "The last output of " + truncate_to_width(task_label, kMaxReportLabelWidth) + "\n" + quoted_lines;
}

}  // namespace slipway::cli
