// Derives reports from the start and end times of a build's tasks: the totals of each stage, the critical
// path, the summary table, and a trace for Perfetto or chrome://tracing.

#include "driver/timeline.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>
#include <limits>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "events/compile_report.hpp"

namespace slipway::driver {
namespace {

// These two limits keep the summary readable. The table shows only the slowest stages of a very large build,
// and the critical path omits segments that took less than half a percent of the build's time.
constexpr size_t kMaxSummaryRows = 40;
constexpr double kMinSegmentShare = 0.005;

// Whether the task `later` cannot start until the task `earlier` has ended.
// Only the dependencies between stages are recorded, so the other cases are inferred.
bool depends_on(const Timeline::Entry& later, const Timeline::Entry& earlier) {
  // Work outside the stages, such as the export, waits for everything before it.
  if (!later.is_step()) return true;

  if (earlier.is_step()) {
    const bool is_same_stage = earlier.task.stage == later.task.stage;
    return is_same_stage || std::ranges::count(later.task.after, earlier.task.stage) > 0;
  }

  // The stages that smoke-test the finished image run after the export and the audit.
  const events::TaskKind kind = earlier.task.kind;
  if (kind == events::TaskKind::Export || kind == events::TaskKind::Audit) return true;

  // A stage that needs no other stage waits for the preparations, such as the pull of its base image.
  return later.task.step == 1 && later.task.after.empty();
}

std::string segment_name(const Timeline::Entry& entry) {
  if (entry.is_step()) return entry.task.stage;
  return cut(entry.task.title, ' ').before;
}

// The stages that ran at least one step.
std::vector<Timeline::StageTotals> stages_to_show(std::vector<Timeline::StageTotals> stages) {
  std::erase_if(stages, [](const Timeline::StageTotals& stage) { return stage.cached_steps == stage.steps; });
  if (stages.size() > kMaxSummaryRows) {
    std::ranges::stable_sort(stages, std::greater(), &Timeline::StageTotals::seconds);
    stages.resize(kMaxSummaryRows);
  }
  return stages;
}

std::string stage_table(const std::vector<Timeline::StageTotals>& stages, size_t name_width) {
  constexpr const char* kRowFormat = "{:{}}  {:>7}  {:>7}  {:>11}  {:>10}\n";

  std::string table =
      fmt::format(kRowFormat, "Stage", name_width, "Time", "CPU", "Peak memory", "Cache hits");
  for (const Timeline::StageTotals& stage : stages) {
    const std::string memory = stage.peak_memory == 0 ? "-" : format_memory(stage.peak_memory);
    const std::string cache_hits = fmt::format("{}/{}", stage.cached_steps, stage.steps);
    table += fmt::format(kRowFormat, stage.name, name_width, format_duration(stage.seconds),
                         format_duration(stage.cpu_seconds), memory, cache_hits);
  }
  return table;
}

// The path is found among all tasks, since it may lead through a hidden step to the pull of a base image.
std::string critical_path_line(const Timeline& timeline, events::InternalSteps internal_steps) {
  std::set<std::string> hidden_stages;
  for (const auto& [id, entry] : timeline.entries) {
    if (entry.is_hidden(internal_steps)) hidden_stages.insert(entry.task.stage);
  }

  std::vector<std::string> segments;
  for (const Timeline::PathSegment& segment : timeline.critical_path()) {
    if (segment.seconds < timeline.seconds * kMinSegmentShare) continue;
    if (hidden_stages.contains(segment.name)) continue;
    segments.push_back(fmt::format("{} ({})", segment.name, format_duration(segment.seconds)));
  }
  if (segments.empty()) return "";
  return "Critical path: " + join(segments, " > ") + "\n";
}

// A trace viewer draws a track for each thread of a process. The trace presents the build as one process,
// and each stage or other task as a thread. The "ph" member gives the type of an event.
constexpr int kTraceProcessId = 1;

int64_t to_microseconds(double seconds) { return static_cast<int64_t>(seconds * 1e6); }

// A metadata event, which gives a track its name.
Json track_name_event(size_t track, const std::string& name) {
  return {{"ph", "M"}, {"name", "thread_name"},   {"pid", kTraceProcessId}, {"tid", track},
          {"ts", 0},   {"args", {{"name", name}}}};
}

// A complete event, which has both a start and a duration.
Json task_event(size_t track, const Timeline::Entry& entry) {
  const events::Task& task = entry.task;
  const Json details{{"outcome", outcome_name(entry.outcome.value_or(events::Outcome::Interrupted))},
                     {"cpu_seconds", task.cpu_seconds},
                     {"peak_memory", task.peak_memory},
                     {"reasons", task.reasons}};
  return {{"ph", "X"},
          {"name", label(task)},
          {"cat", entry.is_step() ? "step" : "task"},
          {"pid", kTraceProcessId},
          {"tid", track},
          {"ts", to_microseconds(entry.start)},
          {"dur", to_microseconds(entry.end) - to_microseconds(entry.start)},
          {"args", details}};
}

}  // namespace

std::vector<Timeline::StageTotals> Timeline::stage_totals() const {
  std::vector<StageTotals> stages;
  std::map<std::string, size_t> index_by_name;
  for (const auto& [id, entry] : entries) {
    if (!entry.is_step()) continue;

    const events::Task& task = entry.task;
    if (!index_by_name.contains(task.stage)) {
      index_by_name[task.stage] = stages.size();
      stages.push_back({.name = task.stage});
    }

    StageTotals& stage = stages[index_by_name[task.stage]];
    stage.seconds += entry.end - entry.start;
    stage.cpu_seconds += task.cpu_seconds;
    stage.peak_memory = std::max(stage.peak_memory, task.peak_memory);
    ++stage.steps;
    if (entry.outcome == events::Outcome::Cached) ++stage.cached_steps;
  }
  return stages;
}

events::CompileStatistics Timeline::compile_totals() const {
  events::CompileStatistics totals;
  for (const auto& [id, entry] : entries) add_compiles(totals, entry.task.compiles);
  return totals;
}

// Walks backwards from the task that ended last. The predecessor of a task on the path is the dependency
// that ended last before the task started.
std::vector<Timeline::PathSegment> Timeline::critical_path() const {
  std::vector<const Entry*> latest_first;
  latest_first.reserve(entries.size());
  for (const auto& [id, entry] : entries) latest_first.push_back(&entry);
  std::ranges::stable_sort(latest_first, std::less(), &Entry::end);
  std::ranges::reverse(latest_first);

  std::vector<PathSegment> path;
  const Entry* successor = nullptr;
  double first_start = std::numeric_limits<double>::infinity();  // of the tasks that ended after `entry`
  for (const Entry* entry : latest_first) {
    // If nothing else was running when a task ended, the whole build was waiting for that task.
    // This finds the waits that no step records, such as the wait for a stack's preflight.
    const bool held_up_all = entry->end <= first_start;
    first_start = std::min(first_start, entry->start);

    if (successor != nullptr && !held_up_all) {
      const bool is_predecessor = entry->end <= successor->start && depends_on(*successor, *entry);
      if (!is_predecessor) continue;
    }
    successor = entry;

    // Consecutive steps of a stage form one segment.
    const std::string name = segment_name(*entry);
    if (path.empty() || path.back().name != name) path.push_back({.name = name});
    path.back().seconds += entry->end - entry->start;
  }
  std::ranges::reverse(path);
  return path;
}

std::string Timeline::summary(events::InternalSteps internal_steps) const {
  Timeline shown = *this;
  std::erase_if(shown.entries,
                [&](const auto& id_and_entry) { return id_and_entry.second.is_hidden(internal_steps); });
  const std::vector<StageTotals> stages = shown.stage_totals();
  if (stages.empty()) return "";

  int steps = 0;
  int cached_steps = 0;
  size_t name_width = std::string_view("Stage").size();
  for (const StageTotals& stage : stages) {
    steps += stage.steps;
    cached_steps += stage.cached_steps;
    name_width = std::max(name_width, stage.name.size());
  }

  std::string text;
  const std::vector<StageTotals> shown_stages = stages_to_show(stages);
  if (!shown_stages.empty())
    text = stage_table(shown_stages, name_width) + critical_path_line(*this, internal_steps);

  text += compile_summary(compile_totals());
  text += fmt::format("Build {} took {}, with {} of {} steps from the cache.\n", build,
                      format_duration(seconds), cached_steps, steps);
  return text;
}

std::string Timeline::trace_json() const {
  Json trace_events = Json::array();
  std::map<std::string, size_t> track_by_name;
  for (const auto& [id, entry] : entries) {
    const std::string& name = entry.is_step() ? entry.task.stage : entry.task.title;
    if (!track_by_name.contains(name)) {
      const size_t new_track = track_by_name.size() + 1;
      track_by_name[name] = new_track;
      trace_events.push_back(track_name_event(new_track, name));
    }
    trace_events.push_back(task_event(track_by_name[name], entry));
  }
  return dump_json({{"schema", 1}, {"displayTimeUnit", "ms"}, {"traceEvents", trace_events}}) + "\n";
}

}  // namespace slipway::driver
