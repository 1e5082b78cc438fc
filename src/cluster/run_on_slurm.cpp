// Builds the expensive stages of a build as Slurm jobs. Each "round" chooses the stages that are not yet
// cached, submits a job for each, and waits for the jobs.
//
// A job runs a worker, which is a Slipway process that builds one stage. The worker reads a description
// of the build (the "build spec") from the shared cache, a build cache that all nodes use, and writes
// its results there.

#include "cluster/run_on_slurm.hpp"

#include <fmt/format.h>

#include <csignal>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/interrupt.hpp"
#include "base/self.hpp"
#include "base/text.hpp"
#include "cluster/dispatcher.hpp"
#include "cluster/job_directory.hpp"
#include "cluster/job_list.hpp"
#include "cluster/slurm.hpp"
#include "cluster/url_credentials.hpp"
#include "engine/schedule/step_history.hpp"
#include "plan/arguments.hpp"

namespace slipway::cluster {
namespace {

// One round of jobs is normally enough. But another build may replace a cached result that this build's jobs
// started from, and then more stages must run. The limit ends a build whose cache keys never match the
// workers' keys.
constexpr int kMostRounds = 3;

// Records the time and memory of remote steps in the same history that the engine keeps for local steps.
class EngineStepRecords final : public StepRecords {
 public:
  explicit EngineStepRecords(engine::Engine& engine) : engine_(engine) {}

  void mark_shown(const plan::Stage& stage, size_t step) override {
    engine_.shown_steps.emplace(stage.name, step);
  }

  double last_seconds(const plan::Stage& stage, size_t step) override {
    return engine::StepHistory::load(engine_.store, engine::place_of(engine_.options.project, stage, step))
        .seconds;
  }

  void save_usage(const plan::Stage& stage, size_t step, const engine::StepHistory& usage) override {
    engine::StepHistory history = usage;
    const bool caches_compiles = std::get<plan::Run>(stage.steps[step].action).caches_compiles;
    if (!caches_compiles || !engine_.options.caches_compiles) history.compiles.reset();
    history.save(engine_.store, engine::place_of(engine_.options.project, stage, step));
  }

 private:
  engine::Engine& engine_;
};

// Secrets, --build-env, proxy arguments and credentials reach a worker only through the private job
// directory.
PrivateVariables private_variables_of(const engine::Options& options, const BuildSpec& spec) {
  PrivateVariables variables;
  for (const auto& [id, secret] : options.secrets) variables.values.push_back(secret);
  for (const std::string& entry : options.env) variables.names.push_back(cut(entry, '=').before);

  const BuildText masked = mask_url_credentials({spec.dockerfile, spec.plan.build_args}, {}).text;
  for (const auto& [name, value] : spec.plan.build_args) {
    if (plan::is_proxy_argument(name)) variables.names.push_back(name);
    if (value != masked.build_args.at(name)) variables.values.push_back(value);
  }
  return variables;
}

// The nodes must see this directory. A cache in a registry has no directory, so the store, which is this
// host's own cache directory, is used instead.
fs::path parent_of_job_directories(const engine::Engine& engine, const cache::Location& cache) {
  if (!engine.settings.slurm.directory.empty()) return engine.settings.slurm.directory;
  const bool is_registry = cache.name.has_value();
  if (is_registry) return engine.store.root() / "jobs";
  return cache.directory / "jobs";
}

// The name says which stage of which build spec the job builds. So a later build can recognise the job.
std::string job_name(const std::string& stage, const Digest& spec) {
  return fmt::format("slipway-{}-{}", stage, short_spec_id(spec));
}

// The short ids of the build specs that still have jobs. The ids are read from the jobs' names.
std::set<std::string> specs_with_active_jobs(Scheduler& scheduler) {
  std::set<std::string> spec_ids;
  for (const auto& [id, status] : scheduler.list()) {
    if (has_ended(status.state)) continue;
    spec_ids.insert(status.name.substr(status.name.rfind('-') + 1));
  }
  return spec_ids;
}

std::vector<JobRequest> make_requests(const engine::Engine& engine, const plan::Graph& graph,
                                      const JobList& list, const JobDirectory& directory,
                                      const cache::Location& cache,
                                      const std::vector<std::string>& worker_flags) {
  const site::SlurmSettings& settings = engine.settings.slurm;
  const fs::path program = settings.program.empty() ? self_path() : settings.program;

  std::vector<JobRequest> requests;
  std::map<size_t, size_t> request_of_stage;
  for (const Job& job : list.jobs) {
    const std::string& stage = graph.stages[job.stage].name;
    const std::string name = job_name(stage, list.spec.name);
    std::vector<std::string> flags = flags_for_nodes(job.nodes, engine.options);
    flags.insert(flags.end(), worker_flags.begin(), worker_flags.end());
    // Slurm starts this job even after a failure of an array that the job awaits.
    for (const size_t needed_stage : job.after) {
      const JobRequest& needed = requests[request_of_stage.at(needed_stage)];
      if (needed.nodes > 1) flags.push_back("--after=" + needed.stage);
    }
    const std::vector<std::string> command = worker_command(program, cache, list.spec.name, stage, flags);

    std::optional<ArrayVariables> array;
    if (job.nodes > 1) array = Slurm::array_variables();
    JobRequest request{.name = name,
                       .stage = stage,
                       .script = directory.script(command, Slurm::node_name_variable(), array),
                       .log = directory.log_path(name),
                       .size = job.size,
                       .nodes = job.nodes};
    for (const size_t needed_stage : job.after) {
      request.dependencies.push_back(request_of_stage.at(needed_stage));
    }

    request_of_stage[job.stage] = requests.size();
    requests.push_back(std::move(request));
  }
  return requests;
}

// Call when Dispatcher::run() has thrown. If only this process cannot continue, the jobs keep running, and
// the next build attaches to the jobs.
bool should_keep_jobs(const Dispatcher& dispatcher) {
  if (interrupted()) return interrupting_signal() == SIGHUP;
  return !dispatcher.is_finished() && dispatcher.has_active_jobs();
}

// Runs the jobs of one round. Removes the job directory, unless jobs are left running.
std::vector<JobFailure> run_round(engine::Engine& engine, const plan::Graph& graph, Scheduler& scheduler,
                                  std::vector<JobRequest> requests, const JobDirectory& directory) {
  EngineStepRecords records(engine);
  SystemClock clock;
  const RelayServices services{.graph = graph, .tasks = engine.tasks, .records = records, .clock = clock};
  const OnFailure on_failure = engine.options.fail_fast ? OnFailure::StopAtOnce : OnFailure::FinishOtherJobs;
  Dispatcher dispatcher(scheduler, services, std::move(requests), on_failure);

  try {
    dispatcher.run();
  } catch (const std::exception&) {
    if (!should_keep_jobs(dispatcher)) {
      dispatcher.cancel_all();
      directory.remove();
    }
    if (interrupted() || !dispatcher.is_finished() || dispatcher.failures().empty()) throw;
    return dispatcher.failures();
  }
  directory.remove();
  return {};
}

}  // namespace

std::vector<JobFailure> run_on_slurm(engine::Engine& engine, const plan::Graph& graph,
                                     const std::vector<size_t>& targets, const BuildSpec& spec,
                                     const cache::Location& cache,
                                     const std::vector<std::string>& worker_flags) {
  Slurm slurm(engine.settings.slurm, private_variables_of(engine.options, spec));
  const JobDirectories directories{.parent = parent_of_job_directories(engine, cache),
                                   .origin = slurm.origin(),
                                   .active_specs = specs_with_active_jobs(slurm)};
  directories.remove_abandoned();

  const DefaultNodeRule node_rule{.most_nodes = engine.settings.slurm.nodes,
                                  .seconds_per_node = engine.settings.slurm.seconds_per_node};
  for (int finished_rounds = 0;; ++finished_rounds) {
    const JobList list = publish_job_list(engine, graph, targets, spec, slurm.largest_job(), node_rule);
    if (list.jobs.empty()) return {};
    engine.resume_report.leave_to_jobs();

    if (finished_rounds == kMostRounds) {
      const std::string& stage = graph.stages[list.jobs.front().stage].name;
      throw Error(Fault::Host, "the jobs succeed, but the shared cache lacks the stage " + stage)
          .remedy(
              "check that all nodes have this host's CPU architecture and see the same cache, and that no "
              "source of ADD keeps changing");
    }

    engine::Options workers_options = engine.options;
    workers_options.secrets.insert(list.spec.secrets.begin(), list.spec.secrets.end());
    const JobDirectory directory(directories.path_for(list.spec.name), workers_options, spec.plan);
    std::vector<JobRequest> requests = make_requests(engine, graph, list, directory, cache, worker_flags);
    std::vector<JobFailure> failures = run_round(engine, graph, slurm, std::move(requests), directory);
    if (!failures.empty()) return failures;
  }
}

}  // namespace slipway::cluster
