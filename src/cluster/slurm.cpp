// Submits, lists and cancels a build's cluster jobs with Slurm's commands. The
// "site settings" are Slipway's configuration file for the cluster, whose [slurm] table
// adds sbatch options.
//
// Slurm's commands read options from environment variables as well as from arguments. For example, a user's
// SQUEUE_NAMES would hide this build's jobs from squeue. So every command runs in a cleaned environment.
//
// A job id is unique only within one cluster, so every command must also go to the same cluster.

#include "cluster/slurm.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::cluster {
namespace {

// The memory that Slurm reports for a node whose configuration gives no memory size.
constexpr uint64_t kUnconfiguredNodeMemory = kMiB;
// Stands for "no limit". Half of the range is left, so that a sum with this number does not overflow.
constexpr uint64_t kUnlimitedMemory = UINT64_MAX / 2;
// A job asks for at most this many tenths of a node's memory, and leaves the remainder to the system.
constexpr uint64_t kUsableMemoryTenths = 9;
constexpr size_t kLogBufferSize = 256 * kKiB;

// Returns the command's stdout. Throws if the command fails.
std::string run_slurm_command(const Command& command) {
  const std::string& program = command.args[0];
  require_program(program, "slurm-client");
  const CommandResult result = run_command(command);
  if (result.status == 0) return result.output;

  const std::string errors = replace_all(trim(result.errors), "\n", "; ");
  throw Error(Fault::Host, program + " failed: " + printable(errors))
      .remedy("check that sinfo works on this host, and check [slurm] in the site settings");
}

// Jobs are cancelled after Ctrl-C too, when run_command() would throw.
void run_scancel(const Command& command) {
  const CommandResult result = run_cleanup_command(command);
  if (result.status == 0) return;

  std::string errors = replace_all(trim(result.errors), "\n", "; ");
  if (errors.empty()) errors = fmt::format("exit status {}", result.status);
  throw Error(Fault::Host, "scancel failed: " + printable(errors))
      .remedy("look for the job with squeue --me, and run " + join(command.args, " "));
}

// Whether an environment variable must be hidden from Slurm's commands.
bool interferes_with_commands(const std::string& name) {
  // Most SBATCH_ variables say where a job runs and who pays, and those variables are welcome.
  // The variables in this set change what sbatch does.
  static const std::set<std::string> sbatch_variables{"SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SBATCH_SIGNAL",
                                                      "SBATCH_WAIT"};
  if (sbatch_variables.contains(name)) return true;

  // These variables are filters, which could hide a job from squeue or spare a job from scancel.
  if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name.starts_with("SINFO_")) return true;

  // If this process runs inside a job, SLURM_ variables hold that job's limits. New jobs have other limits.
  const bool is_needed_to_connect = name.starts_with("SLURM_CONF") || name == "SLURM_JWT";
  return name.starts_with("SLURM_") && !is_needed_to_connect;
}

// The names of the environment variables that Slurm's commands must not inherit.
std::vector<std::string> variables_to_remove(const PrivateVariables& private_variables) {
  const std::vector<std::string>& private_values = private_variables.values;
  std::vector<std::string> names = private_variables.names;
  for (const std::string& entry : environment_with({})) {
    const Cut variable = cut(entry, '=');
    const std::string value = variable.after.value_or("");
    const bool has_private_value =
        !value.empty() && std::ranges::find(private_values, value) != private_values.end();
    if (has_private_value || interferes_with_commands(variable.before)) names.push_back(variable.before);
  }
  return names;
}

// The value that sbatch will use for an option, or empty text.
// The last option of the site settings wins. Without an option, the first variable that is set wins.
std::string effective_option(const site::SlurmSettings& settings, const std::set<std::string>& spellings,
                             const std::vector<std::string>& variables) {
  for (auto text = settings.options.rbegin(); text != settings.options.rend(); ++text) {
    const Cut option = cut(*text, '=');
    if (option.after && spellings.contains(option.before)) return *option.after;
  }
  for (const std::string& variable : variables) {
    if (const std::optional<std::string> value = environment_variable(variable)) return *value;
  }
  return {};
}

// Reads sinfo's lines "CPUS MEGABYTES|PARTITION", in which a "*" follows the name of the default partition.
// Jobs are sized for the most common node, because a cluster's few large nodes have the longest queue.
JobSize most_common_node(const std::string& sinfo_output, const std::string& partition) {
  // Both maps count nodes by the text "CPUS MEGABYTES".
  std::map<std::string, size_t> counts;
  std::map<std::string, size_t> default_partition_counts;
  for (const std::string& line : split(trim(sinfo_output), '\n')) {
    const Cut fields = cut(line, '|');
    if (!fields.after) continue;  // a heading with the cluster's name
    ++counts[fields.before];
    if (line.ends_with('*')) ++default_partition_counts[fields.before];
  }
  if (partition.empty() && !default_partition_counts.empty()) counts = default_partition_counts;
  if (counts.empty()) {
    throw Error(Fault::Input, "Slurm has no node in the partition " + quote(partition))
        .remedy("sinfo lists the partitions; correct [slurm] in the site settings");
  }

  const auto most_common =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  const auto [cpus, megabytes] = cut(most_common->first, ' ');
  return {.cpus = parse_number<unsigned>(cpus).value_or(1),
          .memory = parse_number<uint64_t>(trim(megabytes.value_or(""))).value_or(1) * kMiB};
}

bool is_memory_option(const std::string& option) {
  return option.starts_with("--mem=") || option.starts_with("--mem-per");
}

// sbatch reads a log's path as a pattern, in which "%j" is the job id and "%%" is a percent sign.
// A backslash anywhere in the path turns those patterns off, and then "\\" is one backslash.
std::string escape_log_path(const std::string& path) {
  if (path.find('\\') != std::string::npos) return replace_all(path, "\\", "\\\\");
  return replace_all(path, "%", "%%");
}

// "%a" is the index in the array, so the pattern gives the paths of log_of_worker().
std::string log_pattern(const Submission& submission) {
  const std::string path = submission.log.string();
  if (submission.nodes == 1) return escape_log_path(path);
  if (path.find('\\') == std::string::npos) return escape_log_path(path) + ".%a";
  throw Error(Fault::Input,
              "Slurm cannot write the logs of a job array to " + quote(path) + ", which has a backslash")
      .remedy("set folder in [slurm] of the site settings, or pass --nodes 1");
}

// sbatch --parsable prints "ID" or "ID;CLUSTER". A site's plugins may print other lines first.
JobId parse_sbatch_output(const std::string& output) {
  const std::vector<std::string> lines = split(trim(output), '\n');
  JobId id = lines.empty() ? "" : cut(lines.back(), ';').before;
  if (!parse_number<uint64_t>(id)) {
    throw Error(Fault::Host, "sbatch printed " + quote(id) + " in place of a job id");
  }
  return id;
}

}  // namespace

Slurm::Slurm(site::SlurmSettings settings, const PrivateVariables& private_variables)
    : settings_(std::move(settings)), environment_changes_(variables_to_remove(private_variables)) {
  const std::string cluster =
      effective_option(settings_, {"--cluster", "--clusters"}, {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"});
  if (cluster == "all" || cluster.find(',') != std::string::npos) {
    throw Error(Fault::Input, "a build's jobs must go to one cluster, not to " + quote(cluster))
        .remedy(R"(name the cluster, with options = ["--clusters=NAME"] in [slurm] of the site settings)");
  }
  if (!cluster.empty()) environment_changes_.push_back("SLURM_CLUSTERS=" + cluster);

  // The host stands in for the name of its default cluster, which these four commands do not print.
  struct utsname host {};
  ::uname(&host);
  origin_ = join({cluster, host.nodename, environment_variable("SLURM_CONF").value_or(""),
                  environment_variable("SLURM_CONF_SERVER").value_or("")},
                 "\n");

  measure_nodes();
}

void Slurm::measure_nodes() {
  const std::string partition = effective_option(settings_, {"--partition"}, {"SBATCH_PARTITION"});
  Command sinfo{.args = {"sinfo", "--noheader", "--Node", "--format=%c %m|%P"}, .env = environment_changes_};
  if (!partition.empty()) sinfo.args.push_back("--partition=" + partition);
  const JobSize node = most_common_node(run_slurm_command(sinfo), partition);

  const bool knows_memory = node.memory > kUnconfiguredNodeMemory;
  const uint64_t usable_memory = knows_memory ? node.memory / 10 * kUsableMemoryTenths : kUnlimitedMemory;
  requests_memory_ = knows_memory || settings_.memory.has_value();
  largest_job_ = {.cpus = std::min(settings_.cpus, node.cpus),
                  .memory = settings_.memory.value_or(usable_memory)};
}

std::string Slurm::node_name_variable() { return "SLURMD_NODENAME"; }

ArrayVariables Slurm::array_variables() {
  return {.id = "SLURM_ARRAY_JOB_ID", .index = "SLURM_ARRAY_TASK_ID"};
}

// A later argument of sbatch overrides an earlier argument. So the site's options can override the job's
// size, but not the name, the log or the dependencies, on which the dispatcher relies.
std::vector<std::string> Slurm::sbatch_arguments(const Submission& submission) const {
  std::vector<std::string> args{"sbatch",     "--parsable", "--nodes=1",
                                "--ntasks=1", "--requeue",  "--export=ALL"};
  args.push_back(fmt::format("--cpus-per-task={}", submission.size.cpus));
  if (requests_memory_ && std::ranges::none_of(settings_.options, is_memory_option)) {
    args.push_back(fmt::format("--mem={}M", submission.size.memory / kMiB));
  }

  args.insert(args.end(), settings_.options.begin(), settings_.options.end());

  if (submission.nodes > 1) args.push_back(fmt::format("--array=1-{}", submission.nodes));
  const std::string log = log_pattern(submission);
  args.push_back("--job-name=" + submission.name);
  args.push_back("--output=" + log);
  args.push_back("--error=" + log);
  args.emplace_back("--open-mode=append");

  std::vector<std::string> conditions;
  if (!submission.dependencies.empty()) conditions.push_back("afterok:" + join(submission.dependencies, ":"));
  if (!submission.awaited_arrays.empty())
    conditions.push_back("afterany:" + join(submission.awaited_arrays, ":"));
  if (!conditions.empty()) {
    args.push_back("--dependency=" + join(conditions, ","));
    args.emplace_back("--kill-on-invalid-dep=yes");
  }
  return args;
}

JobId Slurm::submit(const Submission& submission) {
  const Command sbatch{
      .args = sbatch_arguments(submission), .env = environment_changes_, .input = submission.script};
  return parse_sbatch_output(run_slurm_command(sbatch));
}

std::map<JobId, JobStatus> Slurm::list() {
  const Command squeue{.args = {"squeue", "--noheader", "--me", "--all", "--federation", "--states=all",
                                "--array", "--format=%i|%j|%T|%r"},
                       .env = environment_changes_};
  return parse_squeue_output(run_slurm_command(squeue));
}

void Slurm::cancel(const JobId& id) { run_scancel({.args = {"scancel", id}, .env = environment_changes_}); }

void Slurm::cancel_by_name(const std::string& name) {
  run_scancel({.args = {"scancel", "--me", "--name=" + name}, .env = environment_changes_});
}

void Slurm::read_log(const fs::path& log, uint64_t offset, const LogReceiver& receive) {
  // The file is opened anew for each call, because NFS checks for changes when a file is opened.
  const Fd file(::open(log.c_str(), O_RDONLY | O_CLOEXEC), log);
  if (!file) return;

  std::vector<char> buffer(kLogBufferSize);
  while (const size_t count = file.read_at(buffer, offset)) {
    offset += count;
    receive({buffer.data(), count});
  }
}

void Slurm::clear_log(const fs::path& log) { write_file(log, "", 0600); }

SchedulerWording Slurm::wording() const {
  return {
      .name = "Slurm",
      .how_to_raise_time_limit = "raise time in [slurm] of the site settings",
      .how_to_raise_memory =
          R"(ask for more memory, with options = ["--mem=SIZE"] in [slurm] of the site settings)",
      .how_to_avoid_eviction = "choose a partition where jobs are not pre-empted so soon",
      .how_to_set_paths = "to use other paths, set program and folder in [slurm] of the site settings",
  };
}

}  // namespace slipway::cluster
