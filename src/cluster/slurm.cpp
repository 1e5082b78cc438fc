#include "cluster/slurm.hpp"

#include <fmt/format.h>

#include "base/environment.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::cluster {
namespace {

std::string ask_slurm(const Command& command) {
  require_program(command.args[0], "slurm-client");
  const CommandResult result = run_command(command);
  if (result.status == 0) return result.output;
  throw Error(Fault::Host,
              command.args[0] + " failed: " + printable(replace_all(trim(result.errors), "\n", "; ")))
      .remedy("check that sinfo works here, and [slurm] in the site settings");
}

// Slurm's commands take options from the environment too. Those that say where a job runs and who pays are
// welcome. These would hide our jobs, spare them from scancel, or change what sbatch does; and if we are
// inside a job ourselves, its limits are not those of the new ones.
bool would_interfere(const std::string& name) {
  static const std::set<std::string> of_sbatch{"SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SBATCH_SIGNAL",
                                               "SBATCH_WAIT"};
  return of_sbatch.contains(name) || name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") ||
         name.starts_with("SINFO_") ||
         (name.starts_with("SLURM_") && !name.starts_with("SLURM_CONF") && name != "SLURM_JWT");
}

// As sbatch reads an option: the last of the site's, else the first variable that is set.
std::string sbatch_option(const site::SlurmSettings& settings, const std::set<std::string>& spellings,
                          const std::vector<std::string>& variables) {
  for (auto option = settings.options.rbegin(); option != settings.options.rend(); ++option) {
    if (const Cut given = cut(*option, '='); given.after && spellings.contains(given.before))
      return *given.after;
  }
  for (const std::string& variable : variables) {
    if (const auto value = environment_variable(variable)) return *value;
  }
  return {};
}

}  // namespace

Slurm::Slurm(site::SlurmSettings settings, std::vector<std::string> names,
             const std::vector<std::string>& hidden)
    : settings_(std::move(settings)), env_(std::move(names)) {
  for (const std::string& entry : environment_with({})) {
    const auto [name, value] = cut(entry, '=');
    if (would_interfere(name) || (value != "" && std::ranges::find(hidden, value) != hidden.end()))
      env_.push_back(name);
  }
  // An id means something only on its own cluster, so all commands must go to the same one.
  const std::string cluster =
      sbatch_option(settings_, {"--cluster", "--clusters"}, {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"});
  if (cluster == "all" || cluster.find(',') != std::string::npos)
    throw Error(Fault::Input, "a build's jobs must go to one cluster, not to " + quote(cluster))
        .remedy(R"(name it, with options = ["--clusters=NAME"] in [slurm] of the site settings)");
  if (!cluster.empty()) env_.push_back("SLURM_CLUSTERS=" + cluster);
  measure_nodes();
}

void Slurm::measure_nodes() {
  const std::string partition = sbatch_option(settings_, {"--partition"}, {"SBATCH_PARTITION"});
  Command nodes{.args = {"sinfo", "--noheader", "--Node", "--format=%c %m|%P"}, .env = env_};
  if (!partition.empty()) nodes.args.push_back("--partition=" + partition);
  // The most common kind of node, since a cluster's few large ones have the longest queue.
  std::map<std::string, size_t> kinds;
  std::map<std::string, size_t> of_default;
  for (const std::string& line : split(trim(ask_slurm(nodes)), '\n')) {
    if (line.find('|') == std::string::npos) continue;  // the cluster's name
    ++kinds[cut(line, '|').before];
    if (line.ends_with('*')) ++of_default[cut(line, '|').before];
  }
  if (partition.empty() && !of_default.empty()) kinds = of_default;
  if (kinds.empty())
    throw Error(Fault::Input, "Slurm has no node in the partition " + quote(partition))
        .remedy("sinfo lists the partitions; correct [slurm] in the site settings");
  const auto [cpus, megabytes] =
      cut(std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second; })->first, ' ');
  const uint64_t memory = parse_number<uint64_t>(trim(megabytes.value_or(""))).value_or(1) * kMiB;
  counts_memory_ = memory > kMiB || settings_.memory;  // 1 MiB is what a node has if nobody has told Slurm
  largest_ = {std::min(settings_.cpus, parse_number<unsigned>(cpus).value_or(1)),
              settings_.memory.value_or(memory > kMiB ? memory / 10 * 9 : UINT64_MAX / 2)};
}

std::string Slurm::submit(const Submission& job) const {
  Command command{.args = {"sbatch", "--parsable", "--nodes=1", "--ntasks=1", "--requeue", "--export=ALL",
                           fmt::format("--cpus-per-task={}", job.size.cpus)},
                  .env = env_,
                  .input = job.script};
  const auto is_about_memory = [](const std::string& option) {
    return option.starts_with("--mem=") || option.starts_with("--mem-per");
  };
  if (counts_memory_ && std::ranges::none_of(settings_.options, is_about_memory))
    command.args.push_back(fmt::format("--mem={}M", job.size.memory / kMiB));
  command.args.insert(command.args.end(), settings_.options.begin(), settings_.options.end());
  // With a backslash in it, Slurm takes the name as it is, less one backslash of each pair.
  const std::string log = job.log.string().find('\\') == std::string::npos
                              ? replace_all(job.log.string(), "%", "%%")
                              : replace_all(job.log.string(), "\\", "\\\\");
  command.args.insert(command.args.end(),
                      {"--job-name=" + job.name, "--output=" + log, "--error=" + log, "--open-mode=append"});
  if (!job.after.empty())
    command.args.insert(command.args.end(),
                        {"--dependency=afterok:" + join(job.after, ":"), "--kill-on-invalid-dep=yes"});
  // A site's plugins may print before the id, and the cluster's name may follow it.
  const std::vector<std::string> lines = split(trim(ask_slurm(command)), '\n');
  std::string id = lines.empty() ? "" : cut(lines.back(), ';').before;
  if (!parse_number<uint64_t>(id)) throw Error(Fault::Host, "sbatch gave " + quote(id) + " for a job's id");
  return id;
}

bool Slurm::Listed::is_held() const {
  return state == "REQUEUE_HOLD" || state == "RESV_DEL_HOLD" || state == "SPECIAL_EXIT" ||
         (state == "PENDING" && lower(reason).find("held") != std::string::npos);
}

bool Slurm::Listed::is_queued() const { return state == "PENDING" || is_held(); }

bool Slurm::Listed::was_ended_by_slurm() const {
  static const std::set<std::string> ends{"BOOT_FAIL", "CANCELLED", "DEADLINE",
                                          "NODE_FAIL", "PREEMPTED", "TIMEOUT"};
  return ends.contains(state);
}

bool Slurm::Listed::has_ended() const {
  return state == "COMPLETED" || state == "FAILED" || state == "OUT_OF_MEMORY" || was_ended_by_slurm();
}

std::map<std::string, Slurm::Listed> Slurm::list() const {
  const std::string output = ask_slurm({.args = {"squeue", "--noheader", "--me", "--all", "--federation",
                                                 "--states=all", "--format=%i|%j|%T|%r"},
                                        .env = env_});
  std::map<std::string, Listed> jobs;
  for (const std::string& line : split(output, '\n')) {
    const std::vector<std::string> fields = split(line, '|');
    // In a federation, a job that one cluster runs is revoked on the others.
    if (fields.size() >= 4 && (fields[2] != "REVOKED" || !jobs.contains(fields[0])))
      jobs[fields[0]] = {fields[1], fields[2], fields[3]};
  }
  return jobs;
}

void Slurm::cancel(const std::vector<std::string>& which) const {
  Command command{.args = {"scancel"}, .env = env_};
  command.args.insert(command.args.end(), which.begin(), which.end());
  start_command(command).wait();
}

}  // namespace slipway::cluster
