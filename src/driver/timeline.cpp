#include "driver/timeline.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::driver {

std::vector<Timeline::Stage> Timeline::stages() const {
  std::vector<Stage> all;
  std::map<std::string, size_t> positions;
  for (const auto& [id, entry] : entries) {
    if (entry.task.step == 0) continue;
    if (positions.emplace(entry.task.stage, all.size()).second) all.push_back({entry.task.stage});
    Stage& stage = all[positions[entry.task.stage]];
    stage.seconds += entry.end - entry.start;
    stage.cpu_seconds += entry.task.cpu_seconds;
    stage.peak_memory = std::max(stage.peak_memory, entry.task.peak_memory);
    ++stage.steps;
    stage.cached += entry.outcome == events::Outcome::Cached ? 1 : 0;
  }
  return all;
}

std::vector<std::pair<std::string, double>> Timeline::critical_path() const {
  std::vector<const Entry*> by_end;
  by_end.reserve(entries.size());
  for (const auto& entry : entries) by_end.push_back(&entry.second);
  std::ranges::stable_sort(by_end, {}, &Entry::end);
  std::vector<std::pair<std::string, double>> path;
  const Entry* later = nullptr;
  for (auto at = by_end.rbegin(); at != by_end.rend(); ++at) {
    const events::Task& task = (*at)->task;
    // Work outside the stages waits for all before it. So does the first step of a stage that needs no other.
    const bool waits_for_all = later == nullptr || later->task.step == 0;
    // A stack's smoke tests follow its export and audit.
    const bool is_of_the_result =
        task.kind == events::TaskKind::Audit || task.kind == events::TaskKind::Export;
    const bool is_needed =
        waits_for_all ||
        (task.step == 0
             ? is_of_the_result || (later->task.step == 1 && later->task.after.empty())
             : task.stage == later->task.stage || std::ranges::count(later->task.after, task.stage) > 0);
    if (!is_needed || (later != nullptr && (*at)->end > later->start)) continue;
    later = *at;
    const std::string name = task.step == 0 ? cut(task.title, ' ').before : task.stage;
    if (path.empty() || path.back().first != name) path.emplace_back(name, 0);
    path.back().second += later->end - later->start;
  }
  std::ranges::reverse(path);
  return path;
}

std::string Timeline::summary() const {
  constexpr size_t kMostStages = 40;
  std::vector<Stage> all = stages();
  if (all.empty()) return "";
  int steps = 0;
  int cached = 0;
  size_t width = 5;
  for (const Stage& stage : all)
    steps += stage.steps, cached += stage.cached, width = std::max(width, stage.name.size());
  std::erase_if(all, [](const Stage& stage) { return stage.cached == stage.steps; });
  if (all.size() > kMostStages)
    std::ranges::stable_sort(all, std::greater(), &Stage::seconds), all.resize(kMostStages);
  std::string text;
  const auto add_row = [&](const std::string& name, const auto&... cells) {
    text += fmt::format("{:{}}  {:>7}  {:>7}  {:>11}  {:>10}\n", name, width, cells...);
  };
  if (!all.empty()) add_row("Stage", "Time", "CPU", "Peak memory", "Cache hits");
  for (const Stage& stage : all)
    add_row(stage.name, format_duration(stage.seconds), format_duration(stage.cpu_seconds),
            stage.peak_memory == 0 ? "-" : format_memory(stage.peak_memory),
            fmt::format("{}/{}", stage.cached, stage.steps));
  std::vector<std::string> path;
  for (const auto& [name, spent] : critical_path()) {
    if (spent >= seconds / 200) path.push_back(fmt::format("{} ({})", name, format_duration(spent)));
  }
  if (!all.empty()) text += "Critical path: " + join(path, " > ") + "\n";
  return text + fmt::format("Build {} took {}, with {} of {} steps from the cache.\n", build,
                            format_duration(seconds), cached, steps);
}

std::string Timeline::trace() const {
  Json events = Json::array();
  std::map<std::string, size_t> lanes;
  const auto microseconds = [](double time) { return static_cast<int64_t>(time * 1e6); };
  for (const auto& [id, entry] : entries) {
    const events::Task& task = entry.task;
    const std::string name = task.step > 0 ? task.stage : task.title;
    const auto [lane, is_new] = lanes.emplace(name, lanes.size() + 1);
    if (is_new)
      events.push_back({{"ph", "M"},
                        {"name", "thread_name"},
                        {"pid", 1},
                        {"tid", lane->second},
                        {"ts", 0},
                        {"args", {{"name", name}}}});
    events.push_back({{"ph", "X"},
                      {"name", label(task)},
                      {"cat", task.step > 0 ? "step" : "task"},
                      {"pid", 1},
                      {"tid", lane->second},
                      {"ts", microseconds(entry.start)},
                      {"dur", microseconds(entry.end) - microseconds(entry.start)},
                      {"args",
                       {{"outcome", outcome_name(entry.outcome.value_or(events::Outcome::Interrupted))},
                        {"cpu_seconds", task.cpu_seconds},
                        {"peak_memory", task.peak_memory},
                        {"reasons", task.reasons}}}});
  }
  return dump_json({{"schema", 1}, {"displayTimeUnit", "ms"}, {"traceEvents", events}}) + "\n";
}

}  // namespace slipway::driver
