#include "cli/progress.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/progress_modes.hpp"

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

std::string label(const build::Task& task) {
  std::string place = task.stage;
  if (task.step > 0) place += fmt::format("{}{}/{}", place.empty() ? "" : " ", task.step, task.steps);
  const Cut title = cut(trim(task.title), '\n');
  const std::string text = std::string(trim(title.before)) + (title.after ? " ..." : "");
  return clean_text(printable(place.empty() ? text : "[" + place + "] " + text));
}

std::string time_left(const build::Task& task, double seconds) {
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
    const bool terminal = ::isatty(STDERR_FILENO) == 1 && host_variable("TERM").value_or("dumb") != "dumb";
    return terminal ? make_terminal_progress() : make_plain_progress();
  }
  if (mode == "tty")
    return host_variable("TERM") == "dumb" ? make_plain_progress() : make_terminal_progress();
  if (mode == "plain") return make_plain_progress();
  if (mode == "json" || mode == "rawjson") return make_json_progress();
  if (mode == "quiet") return make_quiet_progress(Warnings::Shown);
  if (mode == "none") return make_quiet_progress(Warnings::Hidden);
  throw Error(Fault::Input, "unknown kind of progress " + quote(mode))
      .remedy(suggest(mode, progress_modes(), "use one of " + join(progress_modes(), ", ")));
}

}  // namespace slipway::cli
