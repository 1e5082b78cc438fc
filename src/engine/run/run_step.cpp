// RUN.

#include <fmt/core.h>
#include <re2/re2.h>

#include <csignal>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "engine/run/attempt.hpp"
#include "engine/run/diagnosis.hpp"
#include "engine/run/launch.hpp"
#include "engine/run/redactor.hpp"
#include "engine/run/run_mounts.hpp"
#include "engine/schedule/step_history.hpp"
#include "engine/step.hpp"
#include "sandbox/budget.hpp"

namespace slipway::engine {
namespace {

ProcessSpec process_of(const plan::Run& run) {
  const bool offline = run.network == plan::Network::None;
  return {.args = run.args,
          .env = run.env,
          .directory = run.directory,
          .user = run.user,
          .hostname = run.hostname,
          .network = offline ? sandbox::Network::None : sandbox::Network::Host,
          .extra_hosts = run.extra_hosts};
}

KeyInputs key_inputs_of(const ProcessSpec& process) {
  KeyInputs key_inputs;
  key_inputs.add("the command", join(process.args, "\n"));
  key_inputs.add("the working folder", process.directory.str());
  key_inputs.add("the user", process.user);
  key_inputs.add("the network", process.network == sandbox::Network::None ? "none" : "host");
  for (const auto& entry : process.env)
    key_inputs.add("the variable " + printable(cut(entry, '=').before), entry);
  return key_inputs;
}

std::vector<std::string> secrets_in(const std::string& variable) {
  static const RE2 secret_name("PASSWORD|TOKEN|SECRET|_KEY$|CONNECTION_STRING");
  const auto [name, value] = cut(variable, '=');
  if (!value) return {};
  return RE2::PartialMatch(name, secret_name)
             ? std::vector{*value}
             : Url(value->find("://") == std::string::npos ? "http://" + *value : *value).secrets();
}

Error out_of_memory(const sandbox::Usage& usage, const sandbox::Budget& budget) {
  const sandbox::Usage::Shortage& shortage = *usage.shortage;
  const std::string largest =
      shortage.program.empty()
          ? ""
          : fmt::format("; {} {}held {}", printable(shortage.program), shortage.was_alone ? "alone " : "",
                        format_memory(shortage.memory));
  return Error(Fault::Step, fmt::format("out of memory: the step reached a peak of {}, and the limit is {}{}",
                                        format_memory(usage.peak), format_memory(budget.memory), largest))
      .remedy(
          "raise --memory or the limit of the job or container, or make one compile smaller, as with fewer "
          "GPUs or threads; "
          "build --resume then goes on from its files");
}

// Runs one RUN, again with more caution if it runs out of memory.
class StepRunner {
 public:
  StepRunner(const StepContext& context, const plan::Run& run, const events::Tasks::Running& task)
      : context_(context),
        engine_(context.engine),
        run_(run),
        task_(task),
        place_(place_of(engine_.options.project, context.own_stage, context.number)),
        history_(StepHistory::of(engine_.store, place_)),
        earlier_(Attempt::earlier(engine_.store, place_.project, context.own_stage, context.number)) {}

  StepOutput run(const RunMounts& mounts, const Digest& salt) {
    const image::NodePtr before = context_.tree();
    const bool resumes = engine_.options.resume && !earlier_.empty();
    RunSpec spec{resumes ? resumed_snapshot(before) : context_.state.snapshot, process_of(run_),
                 mounts.load()};
    for (const std::string& entry : variables_outside_the_key()) {
      const Cut variable = cut(entry, '=');
      if (secrets_in(entry).empty()) {
        set_variable(spec.process.env, variable.before, variable.after.value_or(""));
      } else {
        unrecorded_.push_back(entry);
      }
    }
    engine_.mounts.fetch(spec);
    if (!resumes) task_.change([&](events::Task& task) { task.expected_seconds = history_.seconds; });
    if (!resumes && free_space(engine_.store.local()) < kGiB) discard_earlier();

    for (sandbox::OomRetryPolicy retry_policy{history_.peaks};;) {
      Attempt attempt(engine_.store);
      Launch launch(engine_.lower_cache, engine_.settings, engine_.options, spec, attempt.directory(),
                    {.env = unrecorded_}, [&](std::string_view text) { task_.print(text); });
      const sandbox::Usage usage = run_once(spec, attempt, launch, retry_policy, resumes);
      if (usage.shortage && !usage.shortage->was_alone && !retry_policy.alone) {
        retry_policy = {history_.peaks,
                        retry_policy.most_running == 0 ? std::max(1U, usage.most_running / 2) : 1,
                        retry_policy.most_running != 0};
        task_.print(fmt::format(
            "slipway: out of memory at {}; running the step again, {} large process{} at a time\n",
            format_memory(usage.peak), retry_policy.most_running,
            retry_policy.most_running == 1 ? "" : "es"));
        keep(attempt);
        earlier_.insert(earlier_.begin(), std::move(attempt));
        if (free_space(engine_.store.local()) < kGiB) discard_earlier();
        continue;
      }
      if (usage.shortage || usage.ending.status != 0) {
        const bool is_disk_full = free_space(engine_.store.local()) < 64 * kKiB;
        keep(attempt);
        throw usage.shortage ? out_of_memory(usage, engine_.options.budget)
                             : diagnosis_.explain(usage.ending.status, run_.blank_arguments, is_disk_full);
      }
      StepOutput output(image::diff_trees(before, launch.read_result(salt)));
      output.resumed = resumes;
      earlier_.push_back(std::move(attempt));
      output.clean_up = [&engine = engine_,
                         all = std::make_shared<std::vector<Attempt>>(std::move(earlier_))] {
        for (Attempt& one : *all) engine.trash.add(std::move(one).discard());
      };
      return output;
    }
  }

 private:
  store::SnapshotPtr resumed_snapshot(const image::NodePtr& before) {
    task_.print("slipway: resuming on the files that this step left\n");
    const Attempt& last = earlier_.front();
    const image::NodePtr left = last.files();
    const image::NodePtr start = carry_over(left, last.start()->tree(engine_.store), before);
    return store::Snapshot::on_top(
        context_.state.snapshot,
        {.diff = engine_.store.diffs().save(image::diff_trees(before, start)), .resumed = true});
  }

  std::vector<std::string> variables_outside_the_key() const {
    std::vector<std::string> variables = run_.proxy_env;
    const std::vector<std::string>& given = engine_.options.env;
    if (run_.job_memory > 0)
      variables.push_back("SLIPWAY_JOBS=" +
                          get_variable(given, "MAX_JOBS")
                              .value_or(std::to_string(engine_.options.budget.jobs(run_.job_memory))));
    variables.insert(variables.end(), given.begin(), given.end());
    return variables;
  }

  sandbox::Usage run_once(const RunSpec& spec, Attempt& attempt, Launch& launch,
                          const sandbox::OomRetryPolicy& retry_policy, bool resumes) {
    std::vector<std::string> secrets = engine_.settings.secrets();
    for (const auto& [id, value] : engine_.options.secrets) secrets.push_back(value);
    for (const std::string& entry : unrecorded_) {
      std::ranges::copy(secrets_in(entry), std::back_inserter(secrets));
    }
    attempt.begin(place_, spec, launch.mount_points(), resumes);
    task_.change([&](events::Task& task) { task.kept = attempt.name(); });

    diagnosis_ = {};
    Redactor log(secrets, [&](std::string_view data) {
      task_.print(data);
      diagnosis_.feed(data);
    });
    const int64_t start = now();
    const auto seconds = [&] { return static_cast<double>(now() - start) / kNanosecondsPerSecond; };
    sandbox::Usage usage;
    try {
      usage = launch.run(
          engine_.governor, retry_policy, [&](std::string_view data) { log.write(data); },
          [&](unsigned paused) { task_.change([&](events::Task& task) { task.paused = paused; }); });
    } catch (const Error&) {
      keep(attempt);
      throw;
    }
    log.flush();
    remember(usage, !resumes && !usage.shortage && usage.ending.status == 0 ? seconds() : history_.seconds);
    return usage;
  }

  void remember(const sandbox::Usage& usage, double seconds) {
    task_.change([&](events::Task& task) {
      task.paused = 0;
      task.cpu_seconds += usage.ending.cpu_seconds;
      task.peak_memory = std::max(task.peak_memory, usage.peak);
    });
    const bool is_worth_it = history_.peak_memory > 0 || seconds >= 0.5 || !usage.peaks.empty();
    history_ = {seconds, usage.ending.cpu_seconds, usage.peak, usage.peaks};
    if (is_worth_it && free_space(engine_.store.local()) > kMiB) history_.save(engine_.store, place_);
  }

  // A longer run's files stay beside those of a short one.
  void keep(const Attempt& attempt) {
    attempt.keep();
    std::vector<Attempt> longer;
    const auto found =
        std::ranges::find_if(earlier_, [&](const Attempt& one) { return attempt.is_dwarfed_by(one); });
    if (found != earlier_.end()) {
      longer.push_back(std::move(*found));
      earlier_.erase(found);
    }
    discard_earlier();
    earlier_ = std::move(longer);
  }

  void discard_earlier() {
    for (Attempt& attempt : std::exchange(earlier_, {})) std::move(attempt).discard();
  }

  const StepContext& context_;
  Engine& engine_;
  const plan::Run& run_;
  const events::Tasks::Running& task_;
  StepPlace place_;
  StepHistory history_;
  std::vector<Attempt> earlier_;
  std::vector<std::string> unrecorded_;  // variables that may hold a password
  Diagnosis diagnosis_;
};

}  // namespace

PreparedStep prepare(const StepContext& context, const plan::Run& run) {
  const ProcessSpec process = process_of(run);
  KeyHasher key = context.key("run");
  key.add("processor", image::Platform::host().architecture)
      .add_all("args", process.args)
      .add_all("env", process.env);
  key.add("folder", process.directory.str()).add("user", process.user).add("hostname", process.hostname);
  key.add("network", process.network == sandbox::Network::None ? "none" : "host");
  for (const auto& host : process.extra_hosts) key.add("extra host", host.name);
  KeyInputs key_inputs = key_inputs_of(process);
  const RunMounts mounts(context, run.mounts, key, key_inputs);
  return {key.finish(),
          [&context, &run, mounts](const events::Tasks::Running& task, const Digest& salt) {
            return StepRunner(context, run, task).run(mounts, salt);
          },
          std::move(key_inputs)};
}

}  // namespace slipway::engine
