#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "cli/progress/log_tail.hpp"
#include "cli/progress/progress.hpp"

// What the files behind progress.hpp share.
namespace slipway::cli {

enum class Warnings { Shown, Hidden };

std::unique_ptr<Progress> make_terminal_progress();
std::unique_ptr<Progress> make_plain_progress();
std::unique_ptr<Progress> make_json_progress();
std::unique_ptr<Progress> make_quiet_progress(Warnings warnings);

// Writes to standard error. A build does not fail because nobody reads its progress.
void show(std::string_view text);

// "about 5m00s left", from an earlier build; empty for a short step, a new one, or one that is overdue.
std::string time_left(const events::Task& task, double seconds);

// The end of a failed task's output under a heading, or nothing if it printed nothing.
std::string failure_report(const std::string& task_label, const LogTail& tail);

}  // namespace slipway::cli
