// Executes a RUN in a container, with retries if memory runs out.
// Each execution is an "attempt", whose files are kept after a failure for --resume.
// The step's time and memory use are saved as its "history", from which later builds make estimates.

#include "engine/run/step_runner.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/interrupt.hpp"
#include "base/kit_names.hpp"
#include "base/redactor.hpp"
#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "engine/run/attempt_watch.hpp"
#include "engine/run/diagnosis.hpp"
#include "engine/run/failed_attempts.hpp"
#include "engine/run/launch.hpp"
#include "engine/run/oom_retry.hpp"
#include "engine/run/resume_choice.hpp"
#include "engine/run/shared_failure.hpp"
#include "engine/run/spread_pass.hpp"
#include "engine/run/step_compiles.hpp"
#include "engine/run/step_variables.hpp"
#include "engine/schedule/spread_rule.hpp"
#include "engine/schedule/step_history.hpp"
#include "sandbox/compile/tracee.hpp"

namespace slipway::engine {
namespace {

// A step that is quicker than this, and has no large process, gets no history. Such a step needs neither a
// time estimate nor a memory estimate, and a stage of many small steps is spared a write for each step.
constexpr double kShortestStepWithHistory = 0.5;  // seconds

// With no more free space than this, the history is not saved.
// A failed write to the store's database would hide the command's own error.
constexpr uint64_t kFreeSpaceForHistory = kMiB;

// How an attempt has ended.
struct AttemptEnding {
  sandbox::Usage usage;
  std::optional<FullDisk> full_disk;

  // A command that has met a full disk may have left truncated files, even if its exit status is 0.
  bool is_success() const { return !usage.oom && usage.ending.status == 0 && !full_disk; }
};

Error full_disk_error(const FullDisk& disk) {
  return Error(Fault::Host, "the disk of " + disk.directory + " ran out of " + disk.shortage +
                                " while the step ran; the command exited with 0, but its files may be "
                                "incomplete, so the step is not cached")
      .remedy("free some disk space, as slipway gc --max-size does, or set SLIPWAY_STORE to a larger disk");
}

FailedAttempts find_failed_attempts(const StepContext& context, const PendingStep& step) {
  const auto is_same_step = [&](const StepPlace& old) {
    return context.step_finder().is_same_step(old, context.stage, context.step_number);
  };
  const auto on_unreadable = [&](const Error& error) {
    context.engine.resume_report.warn_of_unreadable(error);
  };
  return {context.engine.store, step, is_same_step, on_unreadable};
}

class StepRunner {
 public:
  StepRunner(const StepContext& context, const plan::Run& run, const events::Tasks::Running& task,
             const Digest& key)
      : context_(context),
        engine_(context.engine),
        run_(run),
        task_(task),
        step_{.place = context.step_finder().place_of(context.stage, context.step_number),
              .identity = {.key = key,
                           .variables = run.env,
                           .build_arguments = engine_.options.build_arguments},
              .process = process_of(run)},
        secret_variables_(add_all_but_secrets(step_.process, variables_outside_key(run, engine_.options))),
        history_(StepHistory::load(engine_.store, step_.place)),
        failed_attempts_(find_failed_attempts(context, step_)) {}

  StepOutput run(const RunMounts& mounts) {
    const image::NodePtr tree_before = context_.tree();
    RunSpec spec{.snapshot = context_.state.snapshot, .process = step_.process, .mounts = mounts.load()};
    engine_.host.cache_mount_export.fetch(spec, engine_.options.cache_destinations);

    const SharedFailure shared_failure(context_, run_, step_, spec);
    std::optional<ResumedStart> resumed;
    if (engine_.options.resume && shared_failure.allows_resuming(task_))
      resumed = choose_resumed_start(context_, tree_before, step_, failed_attempts_, shared_failure.earlier(),
                                     task_);
    if (resumed) {
      spec.snapshot = resumed->snapshot;
      resumed_cost_ = resumed->cost;
    } else {
      task_.change([&](events::Task& task) { task.expected_seconds = history_.seconds; });
      failed_attempts_.discard_if_disk_is_low();
    }

    try {
      StepOutput output = run_alone_or_spread(spec, tree_before);
      shared_failure.withdraw_earlier();
      return output;
    } catch (const Error& error) {
      if (error.fault() == Fault::Step) shared_failure.share(last_attempt_name_, task_);
      throw;
    }
  }

 private:
  StepOutput run_alone_or_spread(const RunSpec& spec, const image::NodePtr& tree_before) {
    if (engine_.team == nullptr || !may_spread(run_, engine_.options))
      return run_until_memory_suffices(spec, tree_before);

    return run_in_passes(context_, run_, step_.identity.key, task_, [&](SpreadPass& pass) {
      pass_ = &pass;
      compiles_.set_pass(pass);
      return run_until_memory_suffices(with_private_cache_mounts(spec), tree_before);
    });
  }

  // Every attempt starts from the files in spec.snapshot, and not from the files of the attempt before.
  StepOutput run_until_memory_suffices(const RunSpec& spec, const image::NodePtr& tree_before) {
    const auto print = [this](std::string_view text) { task_.print(text); };
    sandbox::OomRetryPolicy policy{.peaks = history_.peaks};
    while (true) {
      Attempt attempt(engine_.store);
      Launch launch(engine_.host.lower_cache, engine_.settings, engine_.options, spec, attempt.directory(),
                    launch_extras(), print);
      attempt.begin(step_.place, step_.identity, spec, launch.mount_points(), resumed_cost_);
      last_attempt_name_ = attempt.name();
      task_.change([&](events::Task& task) { task.attempt_name = attempt.name(); });

      Diagnosis diagnosis;
      AttemptEnding ending;
      image::NodePtr diff;
      try {
        ending = run_command(attempt, launch, policy, diagnosis);
        if (pass_ != nullptr && !pass_->keeps_files() && !ending.usage.oom) {
          engine_.host.trash.add(std::move(attempt).discard());
          return {};
        }
        if (ending.is_success()) diff = read_diff(launch, tree_before);
      } catch (const std::exception& exception) {
        // Files that can never be resumed must not replace those of an earlier attempt.
        const bool is_damaged =
            to_error(exception).kind() == ErrorKind::DamagedData && attempt.has_damaged_files();
        if (is_damaged || (pass_ != nullptr && pass_->stop_source().stop_requested())) {
          std::move(attempt).discard();
        } else {
          failed_attempts_.add(std::move(attempt));
        }
        throw;
      }
      if (ending.is_success()) {
        return {.diff = diff,
                .resumed = resumed_cost_.has_value(),
                .reads = std::move(ending.usage.ending.reads),
                .clean_up = failed_attempts_.removal_after_success(std::move(attempt), engine_.host.trash)};
      }

      failed_attempts_.add(std::move(attempt));
      const std::optional<sandbox::OomRetryPolicy> stricter_policy = policy_for_retry(policy, ending.usage);
      if (!stricter_policy) throw error_for(ending, diagnosis);
      policy = *stricter_policy;
      task_.print(oom_retry_notice(ending.usage, policy));
      failed_attempts_.discard_if_disk_is_low();
    }
  }

  bool caches_compiles() const { return engine_.options.caches_compiles && run_.caches_compiles; }

  LaunchExtras launch_extras() {
    LaunchExtras extras{.env = secret_variables_, .tracks_reads = run_.tracks_reads};
    if (!caches_compiles()) return extras;

    compiles_.set_secrets(secrets_);
    extras.compile_caching = {.service = &compiles_,
                              .verified_share = engine_.options.verified_share,
                              .secrets = secrets_,
                              .takes_turns = pass_ != nullptr,
                              .widening = pass_ != nullptr ? pass_->widening() : compiles::Widening()};
    // This variable tells a stack's build scripts that they need no compiler cache of their own.
    if (run_.job_memory > 0 && sandbox::host_allows_tracing())
      extras.env.push_back(std::string(kit_names::kCompileCacheVariable) + "=1");
    return extras;
  }

  // Runs the command once. Throws if the command cannot be started or is interrupted.
  AttemptEnding run_command(const Attempt& attempt, Launch& launch, const sandbox::OomRetryPolicy& policy,
                            Diagnosis& diagnosis) {
    Redactor redactor(secrets_, [&](std::string_view output) {
      task_.print(output);
      diagnosis.feed(output);
    });
    const auto on_output = [&](std::string_view output) { redactor.write(output); };
    const auto on_paused = [&](unsigned count) {
      task_.change([&](events::Task& task) { task.paused = count; });
    };

    const Stopwatch stopwatch;
    AttemptWatch watch(engine_.store, attempt);
    AttemptEnding ending;
    {
      const StopScope stop_scope(pass_ != nullptr ? &pass_->stop_source() : StopScope::current());
      ending.usage = launch.run(engine_.host.governor, policy, on_output, on_paused);
    }
    redactor.flush();
    ending.full_disk = watch.finish(diagnosis.disk_complaint());

    show_usage(ending.usage);
    update_history(ending, stopwatch.seconds());
    compiles_.finish();
    return ending;
  }

  image::NodePtr read_diff(Launch& launch, const image::NodePtr& tree_before) const {
    // The command has finished, so --fail-fast must not throw its result away.
    const StopScope only_signals_interrupt(nullptr);
    return image::diff_trees(tree_before, launch.read_result(step_.identity.key));
  }

  // The task's figures cover all attempts together.
  void show_usage(const sandbox::Usage& usage) const {
    task_.change([&](events::Task& task) {
      task.paused = 0;
      task.cpu_seconds += usage.ending.cpu_seconds;
      task.peak_memory = std::max(task.peak_memory, usage.peak);
    });
  }

  void update_history(const AttemptEnding& ending, double seconds) {
    const bool had_history = history_.peak_memory > 0;

    StepHistory::Extent extent = StepHistory::Extent::Part;
    if (ending.is_success() && !resumed_cost_) extent = StepHistory::Extent::Whole;
    history_.add_run(ending.usage, seconds, extent);
    if (extent == StepHistory::Extent::Whole) {
      history_.compiles = CompileTimes::of(compiles_.figures(), seconds);
      if (!caches_compiles()) history_.compiles.reset();
    }

    // An existing history is always replaced, so that stale figures do not linger.
    const bool is_worth_saving =
        had_history || history_.seconds >= kShortestStepWithHistory || !history_.peaks.empty();
    if (is_worth_saving && !ending.full_disk && free_space(engine_.store.local()) > kFreeSpaceForHistory) {
      history_.save(engine_.store, step_.place);
    }
  }

  Error error_for(const AttemptEnding& ending, Diagnosis& diagnosis) const {
    if (ending.usage.oom) return out_of_memory_error(ending.usage, engine_.options.budget);
    const int exit_status = ending.usage.ending.status;
    if (exit_status == 0 && ending.full_disk) return full_disk_error(*ending.full_disk);
    Error error = diagnosis.explain({.exit_status = exit_status,
                                     .unset_variables = run_.unset_variables,
                                     .is_disk_full = ending.full_disk.has_value()});
    // The other jobs of a team have other disks, and go on after a fault of this host.
    if (ending.full_disk && engine_.team != nullptr)
      return Error(Fault::Host, error.what()).remedy(error.remedy());
    return error;
  }

  const StepContext& context_;
  Engine& engine_;
  const plan::Run& run_;
  const events::Tasks::Running& task_;
  PendingStep step_;
  std::vector<std::string> secret_variables_;  // "NAME=value"
  std::vector<std::string> secrets_ = secrets_to_redact(engine_.settings, engine_.options, secret_variables_);
  StepHistory history_;
  FailedAttempts failed_attempts_;
  StepCompiles compiles_{engine_, task_};
  SpreadPass* pass_ = nullptr;  // the latest pass, if the step runs on several nodes
  std::string last_attempt_name_;
  std::optional<double> resumed_cost_;  // set if the step continues from a failed attempt, whose cost this is
};

}  // namespace

StepOutput execute_run(const StepContext& context, const plan::Run& run, const RunMounts& mounts,
                       const events::Tasks::Running& task, const Digest& key) {
  return StepRunner(context, run, task, key).run(mounts);
}

}  // namespace slipway::engine
