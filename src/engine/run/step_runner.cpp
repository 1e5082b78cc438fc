// Executes a RUN in a container, with retries if memory runs out.
// Each execution is an "attempt", whose files are kept after a failure for --resume.
// The step's time and memory use are saved as its "history", from which later builds make estimates.

#include "engine/run/step_runner.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/environment.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "engine/run/diagnosis.hpp"
#include "engine/run/failed_attempts.hpp"
#include "engine/run/launch.hpp"
#include "engine/run/oom_retry.hpp"
#include "engine/run/redactor.hpp"
#include "engine/run/resume.hpp"
#include "engine/run/variable_secrets.hpp"
#include "engine/schedule/step_history.hpp"

namespace slipway::engine {
namespace {

// If a command fails while the store (Slipway's data directory) has less free space than this, the error says
// that the disk is full.
// The limit is above zero, since a file system may refuse writes while a few blocks are still free.
constexpr uint64_t kDiskFullBelow = 64 * kKiB;

// A step that is quicker than this, and has no large process, gets no history. Such a step needs neither a
// time estimate nor a memory estimate, and a stage of many small steps is spared a write for each step.
constexpr double kShortestStepWithHistory = 0.5;  // seconds

// With no more free space than this, the history is not saved.
// A failed write to the store's database would hide the command's own error.
constexpr uint64_t kFreeSpaceForHistory = kMiB;

bool has_succeeded(const sandbox::Usage& usage) { return !usage.oom && usage.ending.status == 0; }

// The variables that a RUN gets but that are not in its cache key. A later entry wins over an earlier entry.
std::vector<std::string> variables_outside_key(const plan::Run& run, const Options& options) {
  std::vector<std::string> variables = run.proxy_env;
  if (run.job_memory > 0) {
    // The number of compile jobs that fit the memory and CPU budget, unless --build-env MAX_JOBS
    // overrides that number.
    const std::string jobs_that_fit = std::to_string(options.budget.jobs(run.job_memory));
    variables.push_back(std::string(kit_names::kJobsVariable) + "=" +
                        get_variable(options.env, "MAX_JOBS").value_or(jobs_that_fit));
  }
  variables.insert(variables.end(), options.env.begin(), options.env.end());
  return variables;
}

class StepRunner {
 public:
  StepRunner(const StepContext& context, const plan::Run& run, const events::Tasks::Running& task)
      : context_(context),
        engine_(context.engine),
        run_(run),
        task_(task),
        place_(place_of(engine_.options.project, context.stage, context.step_number)),
        history_(StepHistory::load(engine_.store, place_)),
        failed_attempts_(engine_.store, place_.project, context.stage, context.step_number),
        is_resuming_(engine_.options.resume && failed_attempts_.best_to_resume() != nullptr) {}

  StepOutput run(const RunMounts& mounts, const Digest& key) {
    const image::NodePtr tree_before = context_.tree();
    RunSpec spec{
        .snapshot = starting_snapshot(tree_before), .process = process_of(run_), .mounts = mounts.load()};
    add_variables_outside_key(spec.process);
    engine_.cache_mount_export.fetch(spec);

    if (!is_resuming_) {
      task_.change([&](events::Task& task) { task.expected_seconds = history_.seconds; });
      failed_attempts_.discard_if_disk_is_low();
    }
    return run_until_memory_suffices(spec, tree_before, key);
  }

 private:
  store::SnapshotPtr starting_snapshot(const image::NodePtr& tree_before) const {
    if (!is_resuming_) return context_.state.snapshot;
    task_.print("slipway: resuming on the files that this step left\n");
    return resumed_snapshot(engine_.store, *failed_attempts_.best_to_resume(), context_.state.snapshot,
                            tree_before);
  }

  // The spec is saved to disk, so a variable that holds a secret goes to secret_variables_ instead.
  void add_variables_outside_key(ProcessSpec& process) {
    for (const std::string& entry : variables_outside_key(run_, engine_.options)) {
      if (secrets_in_variable(entry).empty()) {
        const Cut variable = cut(entry, '=');
        set_variable(process.env, variable.before, variable.after.value_or(""));
      } else {
        secret_variables_.push_back(entry);
      }
    }
  }

  // Every attempt starts from the files in spec.snapshot, and not from the files of the attempt before.
  StepOutput run_until_memory_suffices(const RunSpec& spec, const image::NodePtr& tree_before,
                                       const Digest& key) {
    const auto print = [this](std::string_view text) { task_.print(text); };
    sandbox::OomRetryPolicy policy{.peaks = history_.peaks};
    while (true) {
      Attempt attempt(engine_.store);
      Launch launch(engine_.lower_cache, engine_.settings, engine_.options, spec, attempt.directory(),
                    {.env = secret_variables_}, print);
      Diagnosis diagnosis;
      const sandbox::Usage usage = run_attempt(spec, attempt, launch, policy, diagnosis);

      if (has_succeeded(usage)) {
        const image::NodePtr diff = image::diff_trees(tree_before, launch.read_result(key));
        return {.diff = diff,
                .resumed = is_resuming_,
                .clean_up = failed_attempts_.removal_after_success(std::move(attempt), engine_.trash)};
      }

      const std::optional<sandbox::OomRetryPolicy> stricter_policy = policy_for_retry(policy, usage);
      if (!stricter_policy) fail(std::move(attempt), usage, diagnosis);
      policy = *stricter_policy;
      task_.print(oom_retry_notice(usage, policy));
      failed_attempts_.add(std::move(attempt));
      failed_attempts_.discard_if_disk_is_low();
    }
  }

  // Runs the command once. Throws if the command cannot be started or is interrupted.
  sandbox::Usage run_attempt(const RunSpec& spec, Attempt& attempt, Launch& launch,
                             const sandbox::OomRetryPolicy& policy, Diagnosis& diagnosis) {
    Redactor redactor(secrets_to_redact(), [&](std::string_view output) {
      task_.print(output);
      diagnosis.feed(output);
    });
    const auto on_output = [&](std::string_view output) { redactor.write(output); };
    const auto on_paused = [&](unsigned count) {
      task_.change([&](events::Task& task) { task.paused = count; });
    };

    const Attempt::Start start = is_resuming_ ? Attempt::Start::Resumed : Attempt::Start::Clean;
    attempt.begin(place_, spec, launch.mount_points(), start);
    task_.change([&](events::Task& task) { task.attempt_name = attempt.name(); });

    const int64_t start_time = now();
    sandbox::Usage usage;
    try {
      usage = launch.run(engine_.governor, policy, on_output, on_paused);
    } catch (const Error&) {
      failed_attempts_.add(std::move(attempt));
      throw;
    }
    redactor.flush();
    const double seconds = static_cast<double>(now() - start_time) / kNanosecondsPerSecond;

    show_usage(usage);
    update_history(usage, seconds);
    return usage;
  }

  std::vector<std::string> secrets_to_redact() const {
    std::vector<std::string> secrets = engine_.settings.secrets();
    for (const auto& [id, value] : engine_.options.secrets) secrets.push_back(value);
    for (const std::string& variable : secret_variables_) {
      for (std::string& secret : secrets_in_variable(variable)) secrets.push_back(std::move(secret));
    }
    return secrets;
  }

  // The task's figures cover all attempts together.
  void show_usage(const sandbox::Usage& usage) const {
    task_.change([&](events::Task& task) {
      task.paused = 0;
      task.cpu_seconds += usage.ending.cpu_seconds;
      task.peak_memory = std::max(task.peak_memory, usage.peak);
    });
  }

  void update_history(const sandbox::Usage& usage, double seconds) {
    const bool had_history = history_.peak_memory > 0;

    // A failed or resumed run does only a part of the work, so its time would be a poor estimate.
    const bool was_complete_run = has_succeeded(usage) && !is_resuming_;
    if (was_complete_run) history_.seconds = seconds;
    history_.cpu_seconds = usage.ending.cpu_seconds;
    history_.peak_memory = usage.peak;
    history_.peaks = usage.peaks;

    // An existing history is always replaced, so that stale figures do not linger.
    const bool is_worth_saving =
        had_history || history_.seconds >= kShortestStepWithHistory || !usage.peaks.empty();
    if (is_worth_saving && free_space(engine_.store.local()) > kFreeSpaceForHistory) {
      history_.save(engine_.store, place_);
    }
  }

  [[noreturn]] void fail(Attempt attempt, const sandbox::Usage& usage, Diagnosis& diagnosis) {
    // The free space is measured first, since add() frees the space of older attempts.
    const bool is_disk_full = free_space(engine_.store.local()) < kDiskFullBelow;
    failed_attempts_.add(std::move(attempt));

    if (usage.oom) throw out_of_memory_error(usage, engine_.options.budget);
    throw diagnosis.explain({.exit_status = usage.ending.status,
                             .unset_variables = run_.unset_variables,
                             .is_disk_full = is_disk_full});
  }

  const StepContext& context_;
  Engine& engine_;
  const plan::Run& run_;
  const events::Tasks::Running& task_;
  StepPlace place_;
  StepHistory history_;
  FailedAttempts failed_attempts_;
  bool is_resuming_;
  std::vector<std::string> secret_variables_;  // "NAME=value"
};

}  // namespace

StepOutput execute_run(const StepContext& context, const plan::Run& run, const RunMounts& mounts,
                       const events::Tasks::Running& task, const Digest& key) {
  return StepRunner(context, run, task).run(mounts, key);
}

}  // namespace slipway::engine
