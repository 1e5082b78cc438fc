// Formats the output of `slipway plan`, which predicts the steps that a build would run, as text, as JSON or
// as a Graphviz graph.
//
// A BuildPreview holds two parallel lists: graph.stages has the names and titles, and stages has the cache
// status. The steps of a stage are paired by index too. The functions here therefore take a stage
// by its index.

#include "cli/plan_report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <vector>

#include "base/json.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::cli {
namespace {

using driver::BuildPreview;
using driver::StagePreview;
using driver::StepPreview;
using driver::StepStatus;

// In terminal columns. A longer title of a step is truncated, and a reason is indented below its title.
constexpr size_t kMaxPlanTitleWidth = 100;
constexpr size_t kPlanReasonIndent = 17;

const char* status_name(StepStatus status) {
  if (status == StepStatus::Cached) return "cached";
  if (status == StepStatus::Maybe) return "maybe";
  return "run";
}

// A stage has the status of the step that needs the most work.
StepStatus stage_status(const StagePreview& stage) {
  StepStatus status = StepStatus::Cached;
  for (const StepPreview& step : stage.steps) status = std::max(status, step.status);
  return status;
}

size_t count_steps(const StagePreview& stage, StepStatus status) {
  return std::ranges::count(stage.steps, status, &StepPreview::status);
}

// Indexes of stages.
using ShownStages = std::set<size_t>;

ShownStages shown_stages(const BuildPreview& preview, events::InternalSteps internal_steps) {
  ShownStages shown;
  for (size_t i = 0; i < preview.stages.size(); ++i) {
    if (internal_steps == events::InternalSteps::Shown || !preview.graph.stages[i].is_internal)
      shown.insert(i);
  }
  return shown;
}

std::string totals_text(const BuildPreview& preview, const ShownStages& shown) {
  const auto count = [&](StepStatus status) {
    size_t steps = 0;
    for (const size_t i : shown) steps += count_steps(preview.stages[i], status);
    return steps;
  };
  return fmt::format("{} cached, {} to run, {} that may run\n", count(StepStatus::Cached),
                     count(StepStatus::Run), count(StepStatus::Maybe));
}

std::string stage_text(const BuildPreview& preview, size_t stage_index) {
  const plan::Stage& stage = preview.graph.stages[stage_index];
  const StagePreview& stage_preview = preview.stages[stage_index];

  std::string text = fmt::format("{}, from {}\n", stage.name, stage_preview.base);
  for (size_t i = 0; i < stage_preview.steps.size(); ++i) {
    const plan::Step& step = stage.steps[i];
    const StepPreview& step_preview = stage_preview.steps[i];
    const std::string title = truncate_to_width(clean_text(printable(step.title)), kMaxPlanTitleWidth);
    text += fmt::format("  {:6} {:4}  {}\n", status_name(step_preview.status), step.place.line, title);

    const bool repeats_reasons = i > 0 && step_preview.reasons == stage_preview.steps[i - 1].reasons;
    if (repeats_reasons) continue;
    for (const std::string& reason : step_preview.reasons) {
      text += std::string(kPlanReasonIndent, ' ') + clean_text(reason) + "\n";
    }
  }
  return text;
}

std::string estimate_text(const BuildPreview& preview, const ShownStages& shown) {
  const char* unit = preview.nodes == 1 ? "node" : "nodes";
  std::string text = fmt::format("About {} on {} {}", format_duration(preview.seconds), preview.nodes, unit);
  if (preview.unknown_steps > 0) {
    text += fmt::format(", and more for steps with no recorded time: {}", preview.unknown_steps);
  }

  std::vector<std::string> segments;
  for (const auto& [stage_index, seconds] : preview.critical_path) {
    if (!shown.contains(stage_index)) continue;
    segments.push_back(
        fmt::format("{} ({})", preview.graph.stages[stage_index].name, format_duration(seconds)));
  }
  return text + "\nCritical path: " + join(segments, " > ") + "\n";
}

Json step_json(const plan::Step& step, const StepPreview& step_preview) {
  return {{"title", step.title},
          {"file", step.place.file},
          {"line", step.place.line},
          {"status", status_name(step_preview.status)},
          {"cached", step_preview.status == StepStatus::Cached},
          {"seconds", step_preview.seconds},
          {"peak_memory", step_preview.peak_memory},
          {"reasons", step_preview.reasons}};
}

Json stage_json(const BuildPreview& preview, size_t stage_index) {
  const plan::Stage& stage = preview.graph.stages[stage_index];
  const StagePreview& stage_preview = preview.stages[stage_index];

  Json steps = Json::array();
  for (size_t i = 0; i < stage_preview.steps.size(); ++i) {
    steps.push_back(step_json(stage.steps[i], stage_preview.steps[i]));
  }

  Json dependencies = Json::array();
  for (const size_t index : plan::direct_dependencies(stage)) {
    dependencies.push_back(preview.graph.stages[index].name);
  }

  return {{"name", stage.name},
          {"line", stage.place.line},
          {"base", stage_preview.base},
          {"needs", dependencies},
          {"status", status_name(stage_status(stage_preview))},
          {"steps", steps}};
}

Json estimate_json(const BuildPreview& preview) {
  Json critical_path = Json::array();
  for (const auto& [stage_index, seconds] : preview.critical_path) {
    critical_path.push_back({{"name", preview.graph.stages[stage_index].name}, {"seconds", seconds}});
  }
  return {{"nodes", preview.nodes},
          {"seconds", preview.seconds},
          {"unknown_steps", preview.unknown_steps},
          {"critical_path", critical_path}};
}

// Escapes text for a quoted string in Graphviz's DOT language.
std::string dot_escaped(std::string_view text) {
  const std::string with_backslashes = replace_all(clean_text(printable(text)), "\\", "\\\\");
  return replace_all(with_backslashes, "\"", "\\\"");
}

const char* dot_colour(StepStatus status) {
  if (status == StepStatus::Cached) return "palegreen";
  if (status == StepStatus::Maybe) return "lightyellow";
  return "lightsalmon";
}

// The indexes of the stages whose files the steps of `stage` copy or mount.
std::set<size_t> source_stages(const plan::Stage& stage) {
  std::set<size_t> indexes;
  for (const plan::Step& step : stage.steps) {
    for (const plan::Source& source : plan::sources_of(step)) {
      if (source.kind == plan::Source::Kind::Stage) indexes.insert(source.stage);
    }
  }
  return indexes;
}

// The node of a stage, which is named "sINDEX", and the edges that lead to the node.
std::string stage_dot(const BuildPreview& preview, size_t stage_index, const ShownStages& shown) {
  const plan::Stage& stage = preview.graph.stages[stage_index];
  const StagePreview& stage_preview = preview.stages[stage_index];
  const bool base_is_stage = stage.base.kind == plan::Source::Kind::Stage;

  // A base image has no node of its own, so the label names the image.
  std::string label = dot_escaped(stage.name) + "\\n";
  if (!base_is_stage) label += "from " + dot_escaped(stage_preview.base) + "\\n";
  label += fmt::format("{} of {} steps cached", count_steps(stage_preview, StepStatus::Cached),
                       stage_preview.steps.size());

  const char* colour = dot_colour(stage_status(stage_preview));
  std::string text = fmt::format("  s{} [label=\"{}\", fillcolor={}];\n", stage_index, label, colour);
  if (base_is_stage) text += fmt::format("  s{} -> s{};\n", stage.base.stage, stage_index);
  for (const size_t source_index : source_stages(stage)) {
    if (!shown.contains(source_index)) continue;
    text += fmt::format("  s{} -> s{} [style=dashed];\n", source_index, stage_index);
  }
  return text;
}

}  // namespace

std::string plan_text(const BuildPreview& preview, events::InternalSteps internal_steps) {
  const ShownStages shown = shown_stages(preview, internal_steps);

  std::string text;
  for (const size_t i : shown) text += stage_text(preview, i);

  const bool has_estimate = preview.seconds > 0;
  if (has_estimate) text += estimate_text(preview, shown);
  return text + totals_text(preview, shown);
}

std::string plan_json(const BuildPreview& preview) {
  Json stages = Json::array();
  for (size_t i = 0; i < preview.stages.size(); ++i) stages.push_back(stage_json(preview, i));

  Json targets = Json::array();
  for (const size_t target : preview.graph.targets) targets.push_back(preview.graph.stages[target].name);

  const Json report{{"schema", 1},
                    {"target", targets.front()},
                    {"targets", targets},
                    {"stages", stages},
                    {"estimate", estimate_json(preview)}};
  return dump_json(report) + "\n";
}

std::string plan_dot(const BuildPreview& preview, events::InternalSteps internal_steps) {
  const ShownStages shown = shown_stages(preview, internal_steps);

  std::string text = "digraph plan {\n  node [shape=box, style=filled];\n";
  for (const size_t i : shown) text += stage_dot(preview, i, shown);
  return text + "}\n";
}

}  // namespace slipway::cli
