#pragma once

// Messages about a task of a build, such as a RUN step, that several progress displays share.

#include <string>

#include "cli/progress/log_tail.hpp"
#include "events/listener.hpp"

namespace slipway::cli {

// An estimate such as "about 5m00s left", based on the task's duration in an earlier build.
// Empty if the task never ran before, is very short, or has already exceeded its earlier duration.
std::string time_left(const events::Task& task, double elapsed_seconds);

// The last lines of a failed task's output, under a heading. Empty if the task printed nothing.
std::string failure_report(const std::string& task_label, const LogTail& tail);

}  // namespace slipway::cli
