// Chooses a build's progress display from the value of --progress and the abilities of the terminal.

#include "cli/progress/progress.hpp"

#include <unistd.h>

#include <optional>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "cli/progress/displays.hpp"

namespace slipway::cli {
namespace {

// TERM=dumb is the convention for a terminal that cannot move its cursor.
bool is_dumb_terminal() { return environment_variable("TERM") == "dumb"; }

bool stderr_can_move_cursor() {
  const bool is_terminal = ::isatty(STDERR_FILENO) == 1;
  const bool has_terminal_type = environment_variable("TERM").has_value();
  return is_terminal && has_terminal_type && !is_dumb_terminal();
}

// The display for one of the modes "auto", "tty" and "plain".
std::unique_ptr<Progress> make_step_display(const std::string& mode, events::InternalSteps internal_steps) {
  if (mode == "auto" && stderr_can_move_cursor()) return make_terminal_progress(internal_steps);
  if (mode == "tty" && !is_dumb_terminal()) return make_terminal_progress(internal_steps);
  return make_plain_progress(internal_steps);
}

}  // namespace

std::vector<std::string> progress_modes() {
  return {"auto", "tty", "plain", "json", "rawjson", "quiet", "none"};
}

std::unique_ptr<Progress> make_progress(const std::string& mode, events::InternalSteps internal_steps) {
  if (mode == "auto" || mode == "tty" || mode == "plain") {
    std::unique_ptr<Progress> display = make_step_display(mode, internal_steps);
    if (internal_steps == events::InternalSteps::Shown) return display;
    return hide_internal_steps(std::move(display));
  }
  if (mode == "json" || mode == "rawjson") return make_json_progress();  // buildx calls its JSON mode rawjson
  if (mode == "quiet") return make_quiet_progress(Warnings::Shown);
  if (mode == "none") return make_quiet_progress(Warnings::Hidden);

  const std::vector<std::string> modes = progress_modes();
  throw Error(Fault::Input, "unknown progress mode " + quote(mode))
      .remedy(suggest(mode, modes, "use one of " + join(modes, ", ")));
}

}  // namespace slipway::cli
