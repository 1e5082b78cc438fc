#pragma once

// Creates the displays that --progress can select. Each shows the tasks of a build, such as steps and
// downloads, on standard error.

#include <memory>

#include "cli/progress/progress.hpp"

namespace slipway::cli {

// Redraws the running tasks in place, each with the last lines of its output. See terminal.cpp.
std::unique_ptr<Progress> make_terminal_progress(events::InternalSteps in_summary);

// Prints every line of every task, for log files and pipes. See plain.cpp.
std::unique_ptr<Progress> make_plain_progress(events::InternalSteps in_summary);

// Passes everything on to `display`, except the internal steps that do not fail. See internal_steps.cpp.
std::unique_ptr<Progress> hide_internal_steps(std::unique_ptr<Progress> display);

// Prints a JSON object for each event, for other programs. See json.cpp.
std::unique_ptr<Progress> make_json_progress();

enum class Warnings { Shown, Hidden };

// Prints only failures, and optionally warnings. See quiet.cpp.
std::unique_ptr<Progress> make_quiet_progress(Warnings warnings);

}  // namespace slipway::cli
