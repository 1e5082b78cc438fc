// Lays out the rows of the terminal's progress display. A task, such as a step or a download, has "live" rows
// that are redrawn while the task runs, and then a "permanent" row that is printed once. This file only
// produces strings, and does no I/O.

#include "cli/progress/build_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/progress/task_text.hpp"
#include "events/compile_report.hpp"

namespace slipway::cli {
namespace {

// Text styles, as the parameters of the escape sequence "ESC [ ... m".
constexpr std::string_view kBold = "1";
constexpr std::string_view kFaint = "2";
constexpr std::string_view kRed = "31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kCyan = "36";

// The width of the status column: the longest status and a space.
constexpr size_t kStatusWidth = 8;
// If fewer columns would be left for the text of a row, the row omits its status and its timing.
constexpr size_t kMinTextWidth = 8;
// The most lines of output that are shown below a running task, however large the screen is.
constexpr size_t kMaxLiveLogLines = 6;

struct OutcomeStyle {
  events::Outcome outcome;
  const char* status;
  std::string_view style;
};

// In the order of the totals row.
constexpr std::array<OutcomeStyle, 4> kOutcomeStyles = {{{events::Outcome::Done, "done", kGreen},
                                                         {events::Outcome::Cached, "cached", kFaint},
                                                         {events::Outcome::Failed, "failed", kRed},
                                                         {events::Outcome::Interrupted, "stopped", kYellow}}};

std::string indented_past_status(const std::string& text) { return std::string(kStatusWidth, ' ') + text; }

// Explains why a step was not cached.
std::string rerun_reasons(const events::Task& task) {
  return indented_past_status("because " + clean_text(join(task.reasons, "; ")));
}

// Removes the --mount flags from the title of a RUN. A few mounts would fill the row and hide the command.
std::string title_without_mounts(const std::string& title) {
  std::string_view remaining = title;
  if (!consume_prefix(remaining, "RUN ")) return title;

  std::string short_title = "RUN ";
  while (remaining.starts_with("--")) {
    const size_t space = remaining.find(' ');
    if (space == std::string_view::npos) break;

    const std::string_view flag_and_space = remaining.substr(0, space + 1);
    if (!flag_and_space.starts_with("--mount=")) short_title += flag_and_space;
    remaining.remove_prefix(flag_and_space.size());
  }
  short_title += remaining;
  return short_title;
}

}  // namespace

void BuildView::started(const events::Task& task) {
  events::Task shortened = task;
  shortened.title = title_without_mounts(task.title);
  running_[task.id].label = label(shortened);
}

void BuildView::changed(const events::Task& task) { running_[task.id].task = task; }

void BuildView::output(int task, std::string_view data) { running_[task].tail.feed(data); }

void BuildView::finished(int task, events::Outcome outcome) {
  const RunningTask& running = running_[task];
  const OutcomeStyle& outcome_style = *std::ranges::find(kOutcomeStyles, outcome, &OutcomeStyle::outcome);
  permanent_rows_.push_back({.status = outcome_style.status,
                             .status_style = outcome_style.style,
                             .text = running.label,
                             .timing = format_duration(running.stopwatch.seconds())});
  if (!running.task.reasons.empty()) permanent_rows_.push_back({.text = rerun_reasons(running.task)});
  for (const std::string& line :
       {step_compile_line(running.task.compiles), compiles_by_node(running.task.compiles)}) {
    if (!line.empty()) permanent_rows_.push_back({.text = indented_past_status(line)});
  }

  if (outcome == events::Outcome::Failed) failure_reports_ += failure_report(running.label, running.tail);
  ++finished_counts_[outcome];
  running_.erase(task);
}

void BuildView::add_message(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  for (std::string& line : split(text, '\n')) permanent_rows_.push_back({.text = std::move(line)});
}

void BuildView::end_build() {
  while (!running_.empty()) {
    const int task = running_.begin()->first;
    finished(task, events::Outcome::Interrupted);
  }
  if (!finished_counts_.empty()) permanent_rows_.push_back(totals_row("Total"));

  add_message(failure_reports_);
  failure_reports_.clear();
}

std::vector<std::string> BuildView::take_permanent_rows(ScreenSize size) {
  std::vector<std::string> rows;
  for (const Row& row : permanent_rows_) {
    if (row.is_message()) {
      rows.push_back(row.text);
    } else {
      rows.push_back(format_row(row, size.columns - 1));
    }
  }
  permanent_rows_.clear();
  return rows;
}

std::vector<std::string> BuildView::live_rows(ScreenSize size) const {
  // One row is for the totals, and one row stays free.
  constexpr size_t kReservedRows = 2;
  const bool has_started = !running_.empty() || !finished_counts_.empty();
  if (!has_started || size.rows < kReservedRows) return {};

  const size_t columns = size.columns - 1;
  const size_t max_task_rows = size.rows - kReservedRows;

  // Details are shown only while the tasks fit into half of the screen.
  // The rows then still fit if the terminal becomes narrower and wraps them.
  const size_t rows_per_task = max_task_rows / 2 / std::max<size_t>(running_.size(), 1);

  std::vector<std::string> rows;
  for (const auto& [id, running] : running_) {
    // The totals row still counts the tasks that do not fit.
    if (rows.size() == max_task_rows) break;

    const Row heading{
        .status = "running", .status_style = kCyan, .text = running.label, .timing = running.timing()};
    rows.push_back(format_row(heading, columns));
    if (rows_per_task > 1) {
      const std::vector<std::string> details = detail_rows(running, rows_per_task - 1, columns);
      rows.insert(rows.end(), details.begin(), details.end());
    }
  }
  rows.push_back(format_row(totals_row("Build"), columns));
  return rows;
}

// The rows below a running task: why the task runs, its compiles, and its latest output.
// `max_rows` is at least 1.
std::vector<std::string> BuildView::detail_rows(const RunningTask& running, size_t max_rows,
                                                size_t columns) const {
  std::vector<std::string> rows;
  if (!running.task.reasons.empty()) {
    rows.push_back(styled(kYellow, truncate_to_width(rerun_reasons(running.task), columns)));
  }

  for (const std::string& line :
       {brief_compile_counts(running.task.compiles), compiles_by_node(running.task.compiles)}) {
    if (line.empty() || rows.size() >= max_rows) continue;
    rows.push_back(styled(kCyan, truncate_to_width(indented_past_status(line), columns)));
  }

  const size_t line_count = std::min(max_rows - rows.size(), kMaxLiveLogLines);
  for (const std::string& line : running.tail.last_lines(line_count)) {
    rows.push_back(styled(kFaint, truncate_to_width(indented_past_status(line), columns)));
  }
  return rows;
}

std::string BuildView::RunningTask::timing() const {
  const double elapsed_seconds = stopwatch.seconds();

  std::vector<std::string> parts;
  parts.push_back(tail.progress_counter());
  if (task.paused > 0) parts.push_back(fmt::format("{} paused", task.paused));
  parts.push_back(time_left(task, elapsed_seconds));
  parts.push_back(format_duration(elapsed_seconds));
  std::erase(parts, "");
  return join(parts, ", ");
}

BuildView::Row BuildView::totals_row(const std::string& heading) const {
  std::vector<std::string> totals;
  if (!running_.empty()) totals.push_back(fmt::format("{} running", running_.size()));
  for (const OutcomeStyle& outcome_style : kOutcomeStyles) {
    if (!finished_counts_.contains(outcome_style.outcome)) continue;
    totals.push_back(fmt::format("{} {}", finished_counts_.at(outcome_style.outcome), outcome_style.status));
  }
  return {.status = heading,
          .status_style = kBold,
          .text = join(totals, ", "),
          .timing = format_duration(stopwatch_.seconds())};
}

// Truncates or pads the text, so that the timing ends in the last of the `columns`.
std::string BuildView::format_row(const Row& row, size_t columns) const {
  const std::string timing = " " + row.timing;
  const size_t fixed_width = kStatusWidth + timing.size();
  if (columns < fixed_width + kMinTextWidth) return truncate_to_width(row.text, columns);

  const size_t text_width = columns - fixed_width;
  const std::string text = truncate_to_width(row.text, text_width);
  const std::string status_padding(kStatusWidth - row.status.size(), ' ');
  const std::string text_padding(text_width - display_width(text), ' ');
  return styled(row.status_style, row.status) + status_padding + text + text_padding + timing;
}

std::string BuildView::styled(std::string_view style, const std::string& text) const {
  if (colour_ == Colour::Off) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", style, text);
}

}  // namespace slipway::cli
