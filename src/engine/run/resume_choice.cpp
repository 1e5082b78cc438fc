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

void announce_resumed(const StepContext& context, const FailedAttempt& failed, const StepPlace& place,
                      const events::Tasks::Running& task) {
  const double age = static_cast<double>(now() - failed.start_time) / kNanosecondsPerSecond;
  std::string origin =
      fmt::format("{} of work, last started {} ago", format_duration(failed.cost), format_duration(age));
  if (place.title != step_of(context).title) origin += " as " + quote(place.title);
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
                                                 const PendingStep& step, const FailedAttempts& attempts,
                                                 const std::optional<SharedAttempt>& shared,
                                                 const events::Tasks::Running& task) {
  Engine& engine = context.engine;
  const auto throw_error = [](const Error& error) { throw error; };

  const auto resume = [&](const FailedAttempt& failed, const image::NodePtr& end,
                          const store::SnapshotPtr& start) {
    const store::SnapshotPtr snapshot =
        resumed_snapshot(engine.store, end, start->tree(engine.store), context.state.snapshot, tree);
    return ResumedStart{.snapshot = snapshot, .cost = failed.cost};
  };

  // The shared attempt has no name, since it has no directory in the store.
  std::vector<FailedAttempt> candidates = attempts.all();
  if (shared) {
    candidates.push_back({.match = match_attempt(shared->place, shared->identity, shared->spec.process, step),
                          .cost = shared->cost,
                          .start_time = shared->start_time});
  }

  std::optional<Error> first_obstacle;
  for (const FailedAttempt& failed : rank_for_resume(candidates)) {
    if (shared && failed.name.empty()) {
      announce_resumed(context, failed, shared->place, task);
      return resume(failed, shared->end->tree(engine.store), shared->spec.snapshot);
    }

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
    announce_resumed(context, failed, attempt->place(), task);
    return resume(failed, attempt->files(), attempt->clean_start());
  }

  if (first_obstacle) throw Error(*first_obstacle);
  announce_clean_start(context, candidates, task);
  return std::nullopt;
}

}  // namespace slipway::engine
