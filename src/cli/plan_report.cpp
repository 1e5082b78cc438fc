#include "cli/plan_report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/progress_text.hpp"
#include "image/json.hpp"

namespace slipway::cli {
namespace {

using build::StepForecast;
using Status = StepForecast::Status;

const char* status_name(Status status) {
  return status == Status::Cached ? "cached" : status == Status::Maybe ? "maybe" : "run";
}

Status stage_status(const std::vector<StepForecast>& steps) {
  return steps.empty() ? Status::Cached : std::ranges::max(steps, {}, &StepForecast::status).status;
}

size_t count_steps(const PlanReport& report, Status status) {
  size_t count = 0;
  for (const auto& stage : report.steps) count += std::ranges::count(stage, status, &StepForecast::status);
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

std::string PlanReport::text() const {
  constexpr size_t kTitleWidth = 100;
  std::string out;
  for (size_t i = 0; i < steps.size(); ++i) {
    const plan::Stage& stage = graph.stages[i];
    out += fmt::format("{}, from {}\n", stage.name, bases[i]);
    for (size_t n = 0; n < steps[i].size(); ++n) {
      const StepForecast& step = steps[i][n];
      out += fmt::format("  {:6} {:4}  {}\n", status_name(step.status), stage.steps[n].place.line,
                         fit(clean_text(printable(stage.steps[n].title)), kTitleWidth));
      if (n > 0 && step.reasons == steps[i][n - 1].reasons) continue;
      for (const auto& reason : step.reasons) out += fmt::format("{:17}{}\n", "", clean_text(reason));
    }
  }
  if (estimate.seconds > 0) {
    std::vector<std::string> path;
    for (const auto& [stage, seconds] : estimate.critical_path)
      path.push_back(fmt::format("{} ({})", graph.stages[stage].name, format_duration(seconds)));
    out += fmt::format(
        "About {} on {} node{}{}\nCritical path: {}\n", format_duration(estimate.seconds), estimate.nodes,
        estimate.nodes == 1 ? "" : "s",
        estimate.unknown_steps == 0
            ? ""
            : fmt::format(", and more for steps with no recorded time: {}", estimate.unknown_steps),
        join(path, " > "));
  }
  return out + fmt::format("{} cached, {} to run, {} that may run\n", count_steps(*this, Status::Cached),
                           count_steps(*this, Status::Run), count_steps(*this, Status::Maybe));
}

std::string PlanReport::json() const {
  image::Json stages = image::Json::array();
  for (size_t i = 0; i < steps.size(); ++i) {
    const plan::Stage& stage = graph.stages[i];
    image::Json rows = image::Json::array();
    for (size_t n = 0; n < steps[i].size(); ++n) {
      rows.push_back({{"title", stage.steps[n].title},
                      {"file", stage.steps[n].place.file},
                      {"line", stage.steps[n].place.line},
                      {"status", status_name(steps[i][n].status)},
                      {"cached", steps[i][n].status == Status::Cached},
                      {"seconds", steps[i][n].last.seconds},
                      {"peak_memory", steps[i][n].last.peak_memory},
                      {"reasons", steps[i][n].reasons}});
    }
    image::Json needs = image::Json::array();
    for (const size_t other : plan::stages_needed(stage)) needs.push_back(graph.stages[other].name);
    stages.push_back({{"name", stage.name},
                      {"line", stage.place.line},
                      {"base", bases[i]},
                      {"needs", needs},
                      {"status", status_name(stage_status(steps[i]))},
                      {"steps", rows}});
  }
  image::Json path = image::Json::array();
  for (const auto& [stage, seconds] : estimate.critical_path)
    path.push_back({{"name", graph.stages[stage].name}, {"seconds", seconds}});
  const image::Json time{{"nodes", estimate.nodes},
                         {"seconds", estimate.seconds},
                         {"unknown_steps", estimate.unknown_steps},
                         {"critical_path", path}};
  return image::dump_json(
             {{"schema", 1}, {"target", graph.stages.back().name}, {"stages", stages}, {"estimate", time}}) +
         "\n";
}

std::string PlanReport::dot() const {
  std::string out = "digraph plan {\n  node [shape=box, style=filled];\n";
  for (size_t i = 0; i < steps.size(); ++i) {
    const plan::Stage& stage = graph.stages[i];
    const Status status = stage_status(steps[i]);
    const bool on_stage = stage.base.kind == plan::Source::Kind::Stage;
    out += fmt::format("  s{} [label=\"{}\\n{}{} of {} steps cached\", fillcolor={}];\n", i,
                       dot_text(stage.name), on_stage ? "" : "from " + dot_text(bases[i]) + "\\n",
                       std::ranges::count(steps[i], Status::Cached, &StepForecast::status), steps[i].size(),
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
