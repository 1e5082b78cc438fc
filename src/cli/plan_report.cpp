#include "cli/plan_report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/json.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"

namespace slipway::cli {
namespace {

using driver::StepPreview;
using Status = driver::StepStatus;

const char* status_name(Status status) {
  return status == Status::Cached ? "cached" : status == Status::Maybe ? "maybe" : "run";
}

Status stage_status(const std::vector<StepPreview>& steps) {
  return steps.empty() ? Status::Cached : std::ranges::max(steps, {}, &StepPreview::status).status;
}

size_t count_steps(const driver::BuildPreview& preview, Status status) {
  size_t count = 0;
  for (const auto& stage : preview.stages)
    count += std::ranges::count(stage.steps, status, &StepPreview::status);
  return count;
}

// The stages that steps take files from.
std::set<size_t> stages_read(const plan::Stage& stage) {
  std::set<size_t> stages;
  for (const plan::Step& step : stage.steps) {
    for (const plan::Source& source : plan::sources_of(step)) {
      if (source.kind == plan::Source::Kind::Stage) stages.insert(source.stage);
    }
  }
  return stages;
}

std::string dot_text(std::string_view text) {
  return replace_all(replace_all(clean_text(printable(text)), "\\", "\\\\"), "\"", "\\\"");
}

}  // namespace

std::string plan_text(const driver::BuildPreview& preview) {
  const plan::Graph& graph = preview.graph;
  constexpr size_t kTitleWidth = 100;
  std::string out;
  for (size_t i = 0; i < preview.stages.size(); ++i) {
    const plan::Stage& stage = graph.stages[i];
    out += fmt::format("{}, from {}\n", stage.name, preview.stages[i].base);
    for (size_t n = 0; n < preview.stages[i].steps.size(); ++n) {
      const StepPreview& step = preview.stages[i].steps[n];
      out += fmt::format("  {:6} {:4}  {}\n", status_name(step.status), stage.steps[n].place.line,
                         fit(clean_text(printable(stage.steps[n].title)), kTitleWidth));
      if (n > 0 && step.reasons == preview.stages[i].steps[n - 1].reasons) continue;
      for (const auto& reason : step.reasons) out += fmt::format("{:17}{}\n", "", clean_text(reason));
    }
  }
  if (preview.seconds > 0) {
    std::vector<std::string> path;
    for (const auto& [stage, seconds] : preview.critical_path)
      path.push_back(fmt::format("{} ({})", graph.stages[stage].name, format_duration(seconds)));
    out += fmt::format(
        "About {} on {} node{}{}\nCritical path: {}\n", format_duration(preview.seconds), preview.nodes,
        preview.nodes == 1 ? "" : "s",
        preview.unknown_steps == 0
            ? ""
            : fmt::format(", and more for steps with no recorded time: {}", preview.unknown_steps),
        join(path, " > "));
  }
  return out + fmt::format("{} cached, {} to run, {} that may run\n", count_steps(preview, Status::Cached),
                           count_steps(preview, Status::Run), count_steps(preview, Status::Maybe));
}

std::string plan_json(const driver::BuildPreview& preview) {
  const plan::Graph& graph = preview.graph;
  Json stages = Json::array();
  for (size_t i = 0; i < preview.stages.size(); ++i) {
    const plan::Stage& stage = graph.stages[i];
    Json rows = Json::array();
    for (size_t n = 0; n < preview.stages[i].steps.size(); ++n) {
      rows.push_back({{"title", stage.steps[n].title},
                      {"file", stage.steps[n].place.file},
                      {"line", stage.steps[n].place.line},
                      {"status", status_name(preview.stages[i].steps[n].status)},
                      {"cached", preview.stages[i].steps[n].status == Status::Cached},
                      {"seconds", preview.stages[i].steps[n].seconds},
                      {"peak_memory", preview.stages[i].steps[n].peak_memory},
                      {"reasons", preview.stages[i].steps[n].reasons}});
    }
    Json needs = Json::array();
    for (const size_t other : plan::stages_needed(stage)) needs.push_back(graph.stages[other].name);
    stages.push_back({{"name", stage.name},
                      {"line", stage.place.line},
                      {"base", preview.stages[i].base},
                      {"needs", needs},
                      {"status", status_name(stage_status(preview.stages[i].steps))},
                      {"steps", rows}});
  }
  Json path = Json::array();
  for (const auto& [stage, seconds] : preview.critical_path)
    path.push_back({{"name", graph.stages[stage].name}, {"seconds", seconds}});
  const Json time{{"nodes", preview.nodes},
                  {"seconds", preview.seconds},
                  {"unknown_steps", preview.unknown_steps},
                  {"critical_path", path}};
  return dump_json({{"schema", 1},
                    {"target", graph.stages[graph.targets.front()].name},
                    {"stages", stages},
                    {"estimate", time}}) +
         "\n";
}

std::string plan_dot(const driver::BuildPreview& preview) {
  const plan::Graph& graph = preview.graph;
  std::string out = "digraph plan {\n  node [shape=box, style=filled];\n";
  for (size_t i = 0; i < preview.stages.size(); ++i) {
    const plan::Stage& stage = graph.stages[i];
    const Status status = stage_status(preview.stages[i].steps);
    const bool on_stage = stage.base.kind == plan::Source::Kind::Stage;
    out +=
        fmt::format("  s{} [label=\"{}\\n{}{} of {} steps cached\", fillcolor={}];\n", i,
                    dot_text(stage.name), on_stage ? "" : "from " + dot_text(preview.stages[i].base) + "\\n",
                    std::ranges::count(preview.stages[i].steps, Status::Cached, &StepPreview::status),
                    preview.stages[i].steps.size(),
                    status == Status::Cached  ? "palegreen"
                    : status == Status::Maybe ? "lightyellow"
                                              : "lightsalmon");
    if (on_stage) out += fmt::format("  s{} -> s{};\n", stage.base.stage, i);
    for (const size_t other : stages_read(stage))
      out += fmt::format("  s{} -> s{} [style=dashed];\n", other, i);
  }
  return out + "}\n";
}

}  // namespace slipway::cli
