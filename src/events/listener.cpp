// Formats a build task's one-line label and the name of its outcome, for progress displays and logs.

#include "events/listener.hpp"

#include <fmt/core.h>

#include "base/terminal_text.hpp"
#include "base/text.hpp"

namespace slipway::events {
namespace {

// Such as "builder 2/5". Empty for a task that belongs to no Dockerfile stage.
std::string position_in_build(const Task& task) {
  if (task.step <= 0) return task.stage;
  if (task.stage.empty()) return fmt::format("{}/{}", task.step, task.steps);
  return fmt::format("{} {}/{}", task.stage, task.step, task.steps);
}

// The first line of a title, followed by "..." if the title has more lines.
std::string one_line_title(const Task& task) {
  const auto [first_line, later_lines] = cut(trim(task.title), '\n');
  std::string title(trim(first_line));
  if (later_lines) title += " ...";
  return title;
}

}  // namespace

std::string label(const Task& task) {
  std::string text = one_line_title(task);
  const std::string position = position_in_build(task);
  if (!position.empty()) text = "[" + position + "] " + text;

  // The title comes from a build file, and may hold control characters.
  return clean_text(printable(text));
}

const char* outcome_name(Outcome outcome) {
  switch (outcome) {
    case Outcome::Done: return "done";
    case Outcome::Cached: return "cached";
    case Outcome::Failed: return "failed";
    default: return "interrupted";
  }
}

}  // namespace slipway::events
