#include "cluster/dispatch.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <csignal>

#include "base/interrupt.hpp"
#include "base/self.hpp"
#include "base/text.hpp"
#include "cluster/job_directory.hpp"
#include "cluster/relay.hpp"
#include "cluster/slurm.hpp"
#include "engine/schedule/builder.hpp"
#include "plan/arguments.hpp"

namespace slipway::cluster {
namespace {

constexpr int kMostRounds = 3;
constexpr int kMostRunsInVain = 3;
constexpr int64_t kLongestPoll = 30 * kNanosecondsPerSecond;  // a controller serves the whole cluster
constexpr int64_t kLogDelay = 5 * kNanosecondsPerSecond;      // that a shared file system may add

bool needs_agent(const plan::Run& run, const engine::Options& options) {
  return std::ranges::any_of(run.mounts, [&](const plan::Mount& mount) {
    const auto* ssh = std::get_if<plan::SshMount>(&mount.what);
    return ssh != nullptr && options.ssh_agents.contains(ssh->id);
  });
}

class Dispatcher {
 public:
  Dispatcher(engine::Engine& engine, const plan::Graph& graph, const Slurm& slurm,
             const JobDirectory& directory, const JobList& offer, const cache::Location& cache)
      : engine_(engine), slurm_(slurm), directory_(directory) {
    const fs::path& given = engine.settings.slurm.program;
    const fs::path program = given.empty() ? own_path() : given;
    for (const Job& job : offer.jobs) {
      const std::string& stage = graph.stages[job.stage].name;
      const std::string name = fmt::format("slipway-{}-{}", stage, JobDirectory::short_name(offer.spec));
      jobs_.emplace(job.stage, Watched{job, stage, name,
                                       directory.script(worker_command(program, cache, offer.spec, stage)),
                                       Relay(engine, graph, directory.log_of(name))});
    }
  }

  void run() {
    attach();
    int64_t pause = kNanosecondsPerSecond;
    for (int64_t last_poll = 0; !is_over();) {
      bool has_news = false;
      for (auto& entry : jobs_) {
        Watched& job = entry.second;
        if (job.state != State::Submitted) continue;
        job.relay.follow(*job.task);
        // It is news only once, since a node may take minutes to clean up after a job.
        const bool is_ending = job.relay.has_succeeded() || job.relay.failure() || job.ended_at != 0;
        has_news |= is_ending && !job.is_ending;
        job.is_ending = is_ending;
      }
      if (has_news) pause = kNanosecondsPerSecond / 2;
      if (now() - last_poll >= pause) {
        poll();
        last_poll = now();
        pause = std::min(kLongestPoll, pause * 5 / 4);
      }
      pollfd interruption{interrupt_descriptor(), POLLIN, 0};
      if (!is_over()) ::poll(&interruption, 1, 200);
      throw_if_interrupted();
    }
    if (failure_) throw Error(*failure_);
  }

  bool is_over() const {
    if (failure_ && engine_.options.fail_fast) return true;
    return std::ranges::all_of(jobs_, [](const auto& entry) { return entry.second.state >= State::Done; });
  }

  bool has_jobs() const {
    return std::ranges::any_of(jobs_,
                               [](const auto& entry) { return entry.second.state == State::Submitted; });
  }

  // By name, since sbatch may have been interrupted before it gave an id.
  void cancel_all() const {
    for (const auto& entry : jobs_) slurm_.cancel({"--me", "--name=" + entry.second.name});
  }

 private:
  enum class State { Unsubmitted, Submitted, Done, Failed };
  struct Watched {
    Job job;
    std::string stage;
    std::string name;
    std::string script;
    Relay relay;
    State state = State::Unsubmitted;
    std::string id;
    std::unique_ptr<events::Tasks::Running> task;
    std::string told;  // of its state
    bool is_ending = false;
    int64_t ended_at = 0;
    int runs_in_vain = 0;
    int cancellations = 0;
  };

  void watch(Watched& job, const std::string& id, const std::string& news) {
    if (!job.task)
      job.task.reset(
          new events::Tasks::Running(engine_.tasks.start({.title = "Slurm job for " + job.stage})));
    job.task->print(news + "\n");
    job.id = id;
    job.state = State::Submitted;
    job.ended_at = 0;
  }

  void attach() {
    for (const auto& [id, listed] : slurm_.list()) {
      for (auto& entry : jobs_) {
        if (entry.second.name == listed.name && !listed.has_ended())
          watch(entry.second, id, "attached to job " + id);
      }
    }
    for (auto& entry : jobs_) {
      if (entry.second.state == State::Unsubmitted)
        write_file(directory_.log_of(entry.second.name), "", 0600);
    }
  }

  void poll() {
    std::map<std::string, Slurm::Listed> listed;
    try {
      listed = slurm_.list();
    } catch (const Error& error) {
      throw_if_interrupted();
      if (!std::exchange(has_warned_, true))
        engine_.tasks.warn({std::string(error.what()) + "; the jobs are still followed"});
      return;
    }
    for (auto& entry : jobs_) {
      Watched& job = entry.second;
      if (job.state == State::Submitted)
        judge(job, listed.contains(job.id) ? listed[job.id] : Slurm::Listed{.state = "GONE"});
    }
    submit_the_rest();
  }

  bool waits_for(const Watched& job, State state) const {
    return std::ranges::any_of(job.job.after, [&](size_t stage) { return jobs_.at(stage).state == state; });
  }

  // A job that waits for one which is submitted anew would wait for ever, so it is submitted anew too.
  void submit_the_rest() {
    for (auto& entry : jobs_) {
      Watched& job = entry.second;
      const bool is_doomed = waits_for(job, State::Failed);
      if (job.state >= State::Done || (!is_doomed && !waits_for(job, State::Unsubmitted))) continue;
      if (job.state == State::Submitted) slurm_.cancel({job.id});
      job.state = State::Unsubmitted;
      if (is_doomed) close(job, State::Failed, events::Outcome::Interrupted);
    }
    for (auto& entry : jobs_) {
      Watched& job = entry.second;
      if (job.state != State::Unsubmitted) continue;
      Slurm::Submission submission{job.name, job.script, directory_.log_of(job.name), job.job.size};
      for (const size_t stage : job.job.after) {
        if (jobs_.at(stage).state == State::Submitted) submission.after.push_back(jobs_.at(stage).id);
      }
      const std::string id = slurm_.submit(submission);
      watch(job, id,
            fmt::format("submitted job {} for {} cores and {}", id, job.job.size.cpus,
                        format_memory(job.job.size.memory)));
    }
  }

  static void close(Watched& job, State state, events::Outcome outcome) {
    job.relay.end_run();
    job.state = state;
    if (job.task) job.task->succeed(outcome);
    job.task.reset();
  }

  static void tell_why_it_waits(Watched& job, const Slurm::Listed& listed) {
    std::string reason = listed.state == "PENDING" ? listed.reason : listed.state;
    if (listed.is_held()) reason += "; scontrol release " + job.id + " lets it go on";
    if (reason.starts_with("Partition")) reason += "; if that lasts, check [slurm] in the site settings";
    if (reason != "None" && std::exchange(job.told, reason) != reason)
      job.task->print("waiting: " + reason + "\n");
  }

  void judge(Watched& job, const Slurm::Listed& listed) {
    if (listed.is_queued()) {
      tell_why_it_waits(job, listed);
      job.relay.end_run();  // it may have been requeued
    }
    if (!listed.has_ended() && listed.state != "GONE") {
      job.ended_at = 0;
      return;
    }
    // One that Slurm has dropped for its dependency's sake shares that one's fate.
    if (waits_for(job, State::Submitted) || waits_for(job, State::Unsubmitted) ||
        waits_for(job, State::Failed))
      return;
    job.relay.follow(*job.task);
    if (job.relay.has_succeeded()) return close(job, State::Done, events::Outcome::Done);
    const std::optional<Error> failure = job.relay.failure();
    if (job.ended_at == 0) job.ended_at = now();
    if (!failure && now() - job.ended_at < kLogDelay) return;
    if (listed.state == "COMPLETED") return close(job, State::Done, events::Outcome::Done);
    // Slurm signals all of a job's processes, so a step may fail of that before its worker hears of it.
    if (failure && failure->fault() != Fault::Interrupted && !listed.was_ended_by_slurm())
      return fail(job, *failure);
    if (const std::optional<Error> reason = why_not_again(job, listed.state, failure.has_value()))
      return fail(job, *reason);
    job.task->print(
        fmt::format("job {} ended as {}; it goes on from its last finished step\n", job.id, listed.state));
    job.relay.end_run();
    job.state = State::Unsubmitted;
  }

  std::optional<Error> why_not_again(Watched& job, const std::string& state, bool was_stopped) const {
    const std::string subject = fmt::format("the job {} for the stage {}", job.id, job.stage);
    job.runs_in_vain = job.relay.steps_done() > 0 ? 0 : job.runs_in_vain + 1;
    if (state == "CANCELLED" && ++job.cancellations > 1)
      return Error(Fault::Host, subject + " was cancelled twice")
          .remedy("build again to go on from its last finished step");
    if (state == "TIMEOUT" && job.runs_in_vain > 0)
      return Error(Fault::Step, subject + " reached its time limit without finishing a step")
          .remedy("raise time in [slurm] of the site settings");
    if (state == "OUT_OF_MEMORY")
      return Error(Fault::Step, subject + " ran out of memory")
          .remedy(R"(ask for more, with options = ["--mem=SIZE"] in [slurm] of the site settings)");
    if (state == "FAILED" && !was_stopped)
      return Error(Fault::Host, subject + " failed, and no worker said why")
          .remedy("check that the nodes see this program and " +
                  directory_.log_of(job.name).parent_path().string() +
                  "; program and directory in [slurm] of the site settings name others");
    if (job.runs_in_vain >= kMostRunsInVain)
      return Error(Fault::Host, fmt::format("{} ended as {}, {} times with no step finished", subject, state,
                                            job.runs_in_vain))
          .remedy("choose a partition where jobs are not pre-empted so soon");
    return std::nullopt;
  }

  void fail(Watched& job, const Error& error) {
    if (failure_)
      engine_.tasks.warn(
          {std::string("this step failed too: ") + error.what(), error.place(), error.remedy()});
    if (!failure_) failure_ = error;
    // A step that failed is what the summary should show.
    close(job, State::Failed, error.place() ? events::Outcome::Interrupted : events::Outcome::Failed);
  }

  engine::Engine& engine_;
  const Slurm& slurm_;
  const JobDirectory& directory_;
  std::map<size_t, Watched> jobs_;  // by stage, so each is after those that it needs
  std::optional<Error> failure_;
  bool has_warned_ = false;
};

fs::path parent_of_job_directories(const engine::Engine& engine, const cache::Location& cache) {
  if (!engine.settings.slurm.directory.empty()) return engine.settings.slurm.directory;
  return (cache.name ? engine.store.root() : cache.directory) / "jobs";
}

}  // namespace

JobList list_jobs(engine::Engine& engine, const plan::Graph& graph, size_t target, const BuildSpec& spec,
                  Size largest) {
  const auto look_ahead = [&] {
    return engine.tasks.perform("share what is cached", [&](const auto& /*task*/) {
      return engine::forecast(engine, graph, target);
    });
  };
  Forecast forecast = look_ahead();
  for (size_t i = 0; i < graph.stages.size(); ++i) {
    if (std::ranges::none_of(runs_ahead(graph.stages[i], forecast[i]),
                             [&](const auto& run) { return needs_agent(*run.first, engine.options); }))
      continue;
    engine::Builder(engine, graph).build(i);
    forecast = look_ahead();
  }
  JobList offer{.jobs = choose_jobs(graph, forecast, engine.settings.slurm.min_seconds, largest)};
  if (offer.jobs.empty()) return offer;
  offer.spec = engine.tasks.perform("share the context and the bases",
                                    [&](const auto& /*task*/) { return publish_spec(engine, graph, spec); });
  engine.shared.prefer_over_store();
  return offer;
}

void run_on_slurm(engine::Engine& engine, const plan::Graph& graph, size_t target, const BuildSpec& spec,
                  const cache::Location& cache) {
  std::vector<std::string> secrets;
  for (const auto& secret : engine.options.secrets) secrets.push_back(secret.second);
  std::vector<std::string> names;
  for (const std::string& entry : engine.options.env) names.push_back(cut(entry, '=').before);
  for (const auto& argument : spec.plan.build_args) {
    if (plan::is_proxy_argument(argument.first)) names.push_back(argument.first);
  }
  const Slurm slurm(engine.settings.slurm, std::move(names), secrets);
  std::set<std::string> busy;
  for (const auto& job : slurm.list()) {
    if (!job.second.has_ended()) busy.insert(job.second.name.substr(job.second.name.rfind('-') + 1));
  }
  JobDirectory::sweep(parent_of_job_directories(engine, cache), busy);
  // Another build may replace a result that ours rested on, and then there is more to do.
  for (int round = 0;; ++round) {
    const JobList offer = list_jobs(engine, graph, target, spec, slurm.largest());
    if (offer.jobs.empty()) return;
    if (round == kMostRounds)
      throw Error(Fault::Host, "the jobs succeed, but the shared cache lacks the stage " +
                                   graph.stages[offer.jobs[0].stage].name)
          .remedy(
              "check that all nodes have this host's processor and see the same cache, and that no source of "
              "ADD keeps changing");
    const JobDirectory directory(parent_of_job_directories(engine, cache), offer.spec, engine.options,
                                 spec.plan);
    Dispatcher dispatcher(engine, graph, slurm, directory, offer, cache);
    try {
      dispatcher.run();
    } catch (const std::exception&) {
      // If it is only we who cannot go on, the jobs do, and the next build attaches to them.
      if (interrupted() ? interrupting_signal() == SIGHUP : !dispatcher.is_over() && dispatcher.has_jobs())
        throw;
      dispatcher.cancel_all();
      directory.remove();
      throw;
    }
    directory.remove();
  }
}

}  // namespace slipway::cluster
