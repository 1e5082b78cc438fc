#include "cluster/slurm.hpp"

#include <fmt/format.h>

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

}  // namespace

Slurm::Slurm(site::SlurmSettings settings, std::vector<std::string> names,
             const std::vector<std::string>& hidden)
    : settings_(std::move(settings)), env_(std::move(names)) {
  for (const std::string& entry : environment_with({})) {
    const auto [name, value] = cut(entry, '=');
    // If we are inside a job ourselves, its limits are not those of the new ones.
    const bool is_of_our_job =
        name.starts_with("SLURM_") && !name.starts_with("SLURM_CONF") && name != "SLURM_JWT";
    if (is_of_our_job || name.starts_with("SQUEUE_") ||
        (value != "" && std::ranges::find(hidden, value) != hidden.end()))
      env_.push_back(name);
  }
  std::string partition = host_variable("SBATCH_PARTITION").value_or("");
  for (std::string_view option : settings_.options) {
    if (consume_prefix(option, "--partition=")) partition = option;
  }
  Command nodes{{"sinfo", "--noheader", "--Node", "--format=%c %m|%P"}};
  if (!partition.empty()) nodes.args.push_back("--partition=" + partition);
  // The most common kind of node, since a cluster's few large ones have the longest queue.
  std::map<std::string, size_t> kinds;
  std::map<std::string, size_t> of_default;
  for (const std::string& line : split(trim(ask_slurm(nodes)), '\n')) {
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

bool Slurm::Listed::has_ended() const {
  static const std::set<std::string> ends{"BOOT_FAIL", "CANCELLED", "COMPLETED",     "DEADLINE", "FAILED",
                                          "NODE_FAIL", "PREEMPTED", "OUT_OF_MEMORY", "TIMEOUT"};
  return ends.contains(state);
}

std::map<std::string, Slurm::Listed> Slurm::list() {
  const std::string output =
      ask_slurm({.args = {"squeue", "--noheader", "--me", "--all", "--states=all", "--format=%i|%j|%T|%r"},
                 .env = {"SQUEUE_PARTITION", "SQUEUE_ACCOUNT", "SQUEUE_QOS"}});
  std::map<std::string, Listed> jobs;
  for (const std::string& line : split(output, '\n')) {
    if (const std::vector<std::string> fields = split(line, '|'); fields.size() >= 4)
      jobs[fields[0]] = {fields[1], fields[2], fields[3]};
  }
  return jobs;
}

void Slurm::cancel(const std::vector<std::string>& which) {
  Command command{{"scancel"}};
  command.args.insert(command.args.end(), which.begin(), which.end());
  start_command(command).wait();
}

}  // namespace slipway::cluster
