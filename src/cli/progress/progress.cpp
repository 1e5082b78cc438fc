// Chooses a build's progress display from the value of --progress and the abilities of the terminal.

#include "cli/progress/progress.hpp"

#include <unistd.h>

#include <optional>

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

}  // namespace

std::vector<std::string> progress_modes() {
  return {"auto", "tty", "plain", "json", "rawjson", "quiet", "none"};
}

std::unique_ptr<Progress> make_progress(const std::string& mode) {
  if (mode == "auto") return stderr_can_move_cursor() ? make_terminal_progress() : make_plain_progress();
  if (mode == "tty") return is_dumb_terminal() ? make_plain_progress() : make_terminal_progress();
  if (mode == "plain") return make_plain_progress();
  if (mode == "json" || mode == "rawjson") return make_json_progress();  // buildx calls its JSON mode rawjson
  if (mode == "quiet") return make_quiet_progress(Warnings::Shown);
  if (mode == "none") return make_quiet_progress(Warnings::Hidden);

  const std::vector<std::string> modes = progress_modes();
  throw Error(Fault::Input, "unknown progress mode " + quote(mode))
      .remedy(suggest(mode, modes, "use one of " + join(modes, ", ")));
}

}  // namespace slipway::cli
