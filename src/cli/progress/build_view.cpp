#include "cli/progress/view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::cli {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kFaint = "2";
constexpr std::string_view kRed = "31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kCyan = "36";

constexpr size_t kMarkWidth = 8;
constexpr size_t kLongestTail = 6;

struct Verdict {
  events::Outcome outcome;
  const char* word;
  std::string_view style;
};
constexpr std::array<Verdict, 4> kVerdicts = {{{events::Outcome::Done, "done", kGreen},
                                               {events::Outcome::Cached, "cached", kFaint},
                                               {events::Outcome::Failed, "failed", kRed},
                                               {events::Outcome::Interrupted, "stopped", kYellow}}};

std::string because(const events::Task& task) {
  return std::string(kMarkWidth, ' ') + "because " + clean_text(join(task.reasons, "; "));
}

// A few mounts would fill the row, and hide the command.
events::Task without_mounts(events::Task task) {
  std::string_view rest = task.title;
  if (!consume_prefix(rest, "RUN ")) return task;
  std::string title = "RUN ";
  while (rest.starts_with("--") && rest.find(' ') != std::string_view::npos) {
    const std::string_view flag = rest.substr(0, rest.find(' ') + 1);
    if (!flag.starts_with("--mount=")) title += flag;
    rest.remove_prefix(flag.size());
  }
  task.title = title.append(rest);
  return task;
}

}  // namespace

void BuildView::started(const events::Task& task) { running_[task.id].label = label(without_mounts(task)); }

void BuildView::changed(const events::Task& task) { running_[task.id].task = task; }

std::string BuildView::Running::standing() const {
  std::vector<std::string> parts{tail.count(), task.paused == 0 ? "" : fmt::format("{} paused", task.paused),
                                 time_left(task, watch.seconds()), format_duration(watch.seconds())};
  std::erase(parts, "");
  return join(parts, ", ");
}

void BuildView::output(int task, std::string_view data) { running_[task].tail.feed(data); }

void BuildView::finished(int task, events::Outcome outcome) {
  const Running& running = running_[task];
  const Verdict& verdict = *std::ranges::find(kVerdicts, outcome, &Verdict::outcome);
  final_.push_back({verdict.word, verdict.style, running.label, format_duration(running.watch.seconds())});
  if (!running.task.reasons.empty()) final_.push_back({.text = because(running.task)});
  if (outcome == events::Outcome::Failed) reports_ += failure_report(running.label, running.tail);
  ++counts_[outcome];
  running_.erase(task);
}

void BuildView::note(std::string lines) {
  if (lines.ends_with('\n')) lines.pop_back();
  for (auto& line : split(lines, '\n')) final_.push_back({.text = std::move(line)});
}

void BuildView::end() {
  while (!running_.empty()) finished(running_.begin()->first, events::Outcome::Interrupted);
  if (!counts_.empty()) final_.push_back(totals("Total"));
  note(std::exchange(reports_, {}));
}

std::vector<std::string> BuildView::take_final_rows(ScreenSize size) {
  std::vector<std::string> rows;
  for (const auto& row : std::exchange(final_, {})) {
    rows.push_back(row.time.empty() ? row.text : draw(row, size.columns - 1));
  }
  return rows;
}

std::vector<std::string> BuildView::live_rows(ScreenSize size) const {
  const size_t columns = size.columns - 1;
  std::vector<std::string> rows;
  if (size.rows < 2 || (running_.empty() && counts_.empty())) return rows;
  // The totals say how many run, so those that find no room are still accounted for.
  const size_t room = size.rows - 2;
  // Logs keep to half of the screen, so that the rows still fit when a narrower terminal wraps them.
  const size_t share = room / 2 / std::max<size_t>(running_.size(), 1);
  const size_t tail = share == 0 ? 0 : share - 1;
  for (const auto& [id, task] : running_) {
    if (rows.size() == room) break;
    rows.push_back(draw({"running", kCyan, task.label, task.standing()}, columns));
    if (!task.task.reasons.empty() && tail > 0)
      rows.push_back(paint(kYellow, fit(because(task.task), columns)));
    for (const auto& line :
         task.tail.last(std::min(tail - (task.task.reasons.empty() || tail == 0 ? 0 : 1), kLongestTail))) {
      rows.push_back(paint(kFaint, fit(std::string(kMarkWidth, ' ') + line, columns)));
    }
  }
  rows.push_back(draw(totals("Build"), columns));
  return rows;
}

BuildView::Row BuildView::totals(std::string_view verb) const {
  std::vector<std::string> parts;
  if (!running_.empty()) parts.push_back(fmt::format("{} running", running_.size()));
  for (const auto& verdict : kVerdicts) {
    const auto count = counts_.find(verdict.outcome);
    if (count != counts_.end()) parts.push_back(fmt::format("{} {}", count->second, verdict.word));
  }
  return {std::string(verb), kBold, join(parts, ", "), format_duration(watch_.seconds())};
}

std::string BuildView::draw(const Row& row, size_t columns) const {
  constexpr size_t kNarrowestText = 8;
  const size_t frame = kMarkWidth + 1 + row.time.size();
  if (columns < frame + kNarrowestText) return fit(row.text, columns);
  const std::string text = fit(row.text, columns - frame);
  return paint(row.style, row.mark) + std::string(kMarkWidth - row.mark.size(), ' ') + text +
         std::string(columns - frame - display_width(text) + 1, ' ') + row.time;
}

std::string BuildView::paint(std::string_view style, const std::string& text) const {
  return colour_ == Colour::On ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : text;
}

}  // namespace slipway::cli
