#include "events/listener.hpp"

#include <fmt/core.h>

#include "base/terminal_text.hpp"
#include "base/text.hpp"

namespace slipway::events {

std::string label(const Task& task) {
  std::string place = task.stage;
  if (task.step > 0) place += fmt::format("{}{}/{}", place.empty() ? "" : " ", task.step, task.steps);
  const Cut title = cut(trim(task.title), '\n');
  const std::string text = std::string(trim(title.before)) + (title.after ? " ..." : "");
  return clean_text(printable(place.empty() ? text : "[" + place + "] " + text));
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
