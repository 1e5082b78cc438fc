#include "cli/progress/progress.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/environment.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/progress/modes.hpp"

namespace slipway::cli {

void show(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(STDERR_FILENO, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd writable{STDERR_FILENO, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

std::string time_left(const events::Task& task, double seconds) {
  return task.expected_seconds < 2 || seconds >= task.expected_seconds
             ? ""
             : "about " + format_duration(task.expected_seconds - seconds) + " left";
}

std::string failure_report(const std::string& task_label, const LogTail& tail) {
  constexpr size_t kWidestLabel = 100;
  std::string lines;
  for (const auto& line : tail.last(LogTail::kLines)) lines += "  | " + line + "\n";
  return lines.empty() ? "" : "The last output of " + fit(task_label, kWidestLabel) + "\n" + lines;
}

std::vector<std::string> progress_modes() {
  return {"auto", "tty", "plain", "json", "rawjson", "quiet", "none"};
}

std::unique_ptr<Progress> make_progress(const std::string& mode) {
  if (mode == "auto") {
    const bool terminal =
        ::isatty(STDERR_FILENO) == 1 && environment_variable("TERM").value_or("dumb") != "dumb";
    return terminal ? make_terminal_progress() : make_plain_progress();
  }
  if (mode == "tty")
    return environment_variable("TERM") == "dumb" ? make_plain_progress() : make_terminal_progress();
  if (mode == "plain") return make_plain_progress();
  if (mode == "json" || mode == "rawjson") return make_json_progress();
  if (mode == "quiet") return make_quiet_progress(Warnings::Shown);
  if (mode == "none") return make_quiet_progress(Warnings::Hidden);
  throw Error(Fault::Input, "unknown kind of progress " + quote(mode))
      .remedy(suggest(mode, progress_modes(), "use one of " + join(progress_modes(), ", ")));
}

}  // namespace slipway::cli
