// Chooses the passes of a spread step, and stops a pass that has become useless.

#include "engine/run/spread_pass.hpp"

#include <algorithm>
#include <variant>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "engine/schedule/step_cache.hpp"

namespace slipway::engine {
namespace {

using PassKind = SpreadPass::Kind;

// A build tool needs one job for each core of the team. It gets more, because the news of a finished compile
// takes a moment to arrive, and because other nodes may have more cores.
constexpr unsigned kJobsPerCoreOfTeam = 2;
constexpr unsigned kSpareJobs = 8;
// ninja needs a descriptor for each job, and the usual limit is 1,024.
constexpr unsigned kMostWidenedJobs = 800;

// How many compiles this job runs at once.
unsigned cores_for_compiles(const plan::Run& run, const Options& options) {
  const std::optional<unsigned> requested =
      parse_number<unsigned>(get_variable(options.env, "MAX_JOBS").value_or(""));
  if (requested.value_or(0) > 0) return *requested;
  return run.job_memory > 0 ? options.budget.jobs(run.job_memory) : options.budget.cpus;
}

// A pass that is stopped may leave half-written files there, which a later run would take for finished.
bool has_writable_cache_mount(const plan::Run& run) {
  return std::ranges::any_of(run.mounts, [](const plan::Mount& mount) {
    const auto* cache = std::get_if<plan::CacheMount>(&mount.what);
    return cache != nullptr && cache->writable;
  });
}

// Call while `error` is being handled. Rethrows the error if no further pass can help.
PassKind pass_after_error(const SpreadPass& pass, const Error& error, const events::Tasks::Running& task) {
  throw_if_interrupted();
  if (error.fault() == Fault::Interrupted && pass.stop_source().stop_requested()) {
    task.print(
        "slipway: make runs one job at a time, so the nodes first compile its files in a parallel run\n");
    return PassKind::FillingCache;
  }
  const bool may_blame_widening =
      error.fault() == Fault::Step && error.kind() != ErrorKind::WrongCompile && pass.has_widened_tool();
  if (!may_blame_widening) throw;

  task.print(
      "slipway: the step has failed with more parallel jobs than it asks for, and runs again as written\n");
  return PassKind::AsWritten;
}

}  // namespace

SpreadPass::SpreadPass(const StepContext& context, const plan::Run& run, const Digest& key, PassKind kind)
    : context_(context),
      run_(run),
      team_(*context.engine.team),
      key_(key),
      work_(key),
      kind_(kind),
      cores_(cores_for_compiles(run, context.engine.options)),
      queue_(team_, cores_, work_.compiling),
      watching_thread_([this](const std::stop_token& stop) { watch(stop); }) {}

compiles::Widening SpreadPass::widening() const {
  if (kind_ == PassKind::AsWritten) return {};
  const uint64_t jobs = uint64_t{kJobsPerCoreOfTeam} * team_.size() * cores_ + kSpareJobs;
  return {.jobs = static_cast<unsigned>(std::min<uint64_t>(jobs, kMostWidenedJobs)),
          .includes_serial_make = kind_ == PassKind::FillingCache};
}

bool SpreadPass::should_stop() {
  if (team_.is_finished(work_.publishing)) {
    result_of_other_job_ = find_cached(context_.engine, context_.state, key_);
    if (result_of_other_job_) return true;
  }
  return kind_ == PassKind::First && queue_.is_held_up_by_serial_make();
}

void SpreadPass::watch(const std::stop_token& stop) {
  if (has_writable_cache_mount(run_)) return;
  try {
    while (!should_stop()) {
      if (stop.stop_requested()) return;
      team_.wait_for_news();
    }
    stop_source_.request_stop();
  } catch (const std::exception&) {
    // The pass runs to its end, and then meets the failure of the shared cache itself.
  }
}

RunSpec with_private_cache_mounts(RunSpec spec) {
  for (RunSpec::Mount& mount : spec.mounts) {
    auto* cache = std::get_if<plan::CacheMount>(&mount.definition.what);
    if (cache != nullptr && cache->writable) cache->sharing = plan::Sharing::Private;
  }
  return spec;
}

StepOutput run_in_passes(const StepContext& context, const plan::Run& run, const Digest& key,
                         const events::Tasks::Running& task,
                         const std::function<StepOutput(SpreadPass&)>& run_pass) {
  PassKind kind = PassKind::First;
  while (true) {
    SpreadPass pass(context, run, key, kind);
    try {
      StepOutput output = run_pass(pass);
      if (pass.keeps_files()) return output;
      kind = PassKind::AfterFilling;
    } catch (const Error& error) {
      if (pass.stop_source().stop_requested() && pass.result_of_other_job())
        return {.diff = image::empty_tree(), .result_of_other_job = pass.result_of_other_job()};
      kind = pass_after_error(pass, error, task);
    }
    if (kind == PassKind::AfterFilling)
      task.print("slipway: the step runs again, with make as it is written\n");
  }
}

}  // namespace slipway::engine
