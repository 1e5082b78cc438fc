// Tries the failed "attempts" (executions of a RUN's command) in the order of their worth, until the files of
// one can be used. Prints which attempt the step continues from, or why the step starts clean.

#include "engine/run/resume_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "base/units.hpp"
#include "engine/run/resume.hpp"

namespace slipway::engine {
namespace {

const plan::Step& step_of(const StepContext& context) { return context.stage.steps[context.step_number]; }

void announce_resumed(const StepContext& context, const FailedAttempt& failed, const Attempt& attempt,
                      const events::Tasks::Running& task) {
  const double age = static_cast<double>(now() - failed.start_time) / kNanosecondsPerSecond;
  std::string origin =
      fmt::format("{} of work, last started {} ago", format_duration(failed.cost), format_duration(age));
  if (attempt.place().title != step_of(context).title) origin += " as " + quote(attempt.place().title);
  task.print("slipway: resuming on the files that this step left (" + origin + ")\n");

  ResumeReport& report = context.engine.resume_report;
  report.note_resumed();
  if (failed.match.is_same_variant()) return;
  report.warn({.message = "--resume continues from files that were made " + failed.match.difference,
               .place = step_of(context).place,
               .remedy = "if those files do not suit this build, build without --resume"});
}

void announce_clean_start(const StepContext& context, const std::vector<FailedAttempt>& attempts,
                          const events::Tasks::Running& task) {
  ResumeReport& report = context.engine.resume_report;
  report.note_clean_start();

  const auto is_variant = [](const FailedAttempt& failed) {
    return failed.match.kind == AttemptMatch::Kind::Variant;
  };
  if (attempts.empty() || !std::ranges::all_of(attempts, is_variant)) {
    // The steps after a resumed step normally have no failed run, so the message would only be noise there.
    if (!context.state.snapshot->resumed()) task.print("slipway: found no failed run of this step\n");
    return;
  }

  const FailedAttempt& latest = *std::ranges::max_element(attempts, {}, &FailedAttempt::start_time);
  report.warn({.message = fmt::format("--resume starts {} from nothing: its failed run was made {}",
                                      quote(step_of(context).title), latest.match.difference),
               .place = step_of(context).place,
               .remedy = "that run is kept, and a build with its variables resumes it; give a setting that "
                         "does not change the result, such as MAX_JOBS, with --build-env"});
}

}  // namespace

std::optional<ResumedStart> choose_resumed_start(const StepContext& context, const image::NodePtr& tree,
                                                 const FailedAttempts& attempts,
                                                 const events::Tasks::Running& task) {
  Engine& engine = context.engine;
  const auto throw_error = [](const Error& error) { throw error; };

  std::optional<Error> first_obstacle;
  for (const FailedAttempt& failed : rank_for_resume(attempts.all())) {
    const std::optional<Attempt> attempt = Attempt::open(engine.store, failed.name, throw_error);
    if (!attempt) continue;
    if (const std::optional<Error> obstacle = attempt->why_files_are_unusable()) {
      if (!first_obstacle) first_obstacle = obstacle;
      continue;
    }

    if (first_obstacle) {
      engine.resume_report.warn(
          {.message = std::string("--resume passes over a failed run: ") + first_obstacle->what(),
           .place = step_of(context).place});
    }
    announce_resumed(context, failed, *attempt, task);
    return ResumedStart{.snapshot = resumed_snapshot(engine.store, *attempt, context.state.snapshot, tree),
                        .cost = failed.cost};
  }

  if (first_obstacle) throw Error(*first_obstacle);
  announce_clean_start(context, attempts.all(), task);
  return std::nullopt;
}

}  // namespace slipway::engine
