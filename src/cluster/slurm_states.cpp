// Reads the list of jobs that squeue prints, and translates Slurm's job states.
// parse_squeue_output() is declared in cluster/slurm.hpp.

#include <utility>

#include "base/text.hpp"
#include "cluster/slurm.hpp"

namespace slipway::cluster {
namespace {

JobState translate_state(const std::string& state_name, const std::string& reason) {
  // The reasons for a hold include "JobHeldUser", "JobHeldAdmin" and "launch failed requeued held".
  if (state_name == "PENDING") {
    const bool is_held = lower(reason).find("held") != std::string::npos;
    return is_held ? JobState::Held : JobState::Queued;
  }

  static const std::map<std::string, JobState> states{
      {"REQUEUE_HOLD", JobState::Held}, {"RESV_DEL_HOLD", JobState::Held},
      {"SPECIAL_EXIT", JobState::Held}, {"COMPLETED", JobState::Succeeded},
      {"FAILED", JobState::Failed},     {"OUT_OF_MEMORY", JobState::OutOfMemory},
      {"TIMEOUT", JobState::TimedOut},  {"CANCELLED", JobState::Cancelled},
      {"PREEMPTED", JobState::Evicted}, {"NODE_FAIL", JobState::Evicted},
      {"BOOT_FAIL", JobState::Evicted}, {"DEADLINE", JobState::Evicted},
  };
  // Slurm has many more states, such as CONFIGURING, SUSPENDED and COMPLETING. The dispatcher must simply
  // wait for a job in those states, as for a running job.
  const auto entry = states.find(state_name);
  return entry == states.end() ? JobState::Running : entry->second;
}

std::string explain_wait(const JobId& id, const JobStatus& status, const std::string& reason) {
  std::string text = status.state_name == "PENDING" ? reason : status.state_name;
  if (text == "None") return {};
  if (status.state == JobState::Held) text += "; scontrol release " + id + " lets the job go on";
  // A job with a reason such as PartitionTimeLimit or PartitionDown may never start.
  if (text.starts_with("Partition")) text += "; if that lasts, check [slurm] in the site settings";
  return text;
}

}  // namespace

std::map<JobId, JobStatus> parse_squeue_output(const std::string& output) {
  constexpr size_t kFieldCount = 4;
  std::map<JobId, JobStatus> jobs;
  for (const std::string& line : split(output, '\n')) {
    const std::vector<std::string> fields = split(line, '|');
    if (fields.size() < kFieldCount) continue;
    const JobId& id = fields[0];
    const std::string& name = fields[1];
    const std::string& state_name = fields[2];
    const std::string& reason = fields[3];

    // In a federation, each cluster lists a copy of the job. When one cluster starts the job, the other
    // copies are revoked.
    if (state_name == "REVOKED" && jobs.contains(id)) continue;

    JobStatus status{.name = name, .state = translate_state(state_name, reason), .state_name = state_name};
    if (is_waiting(status.state)) status.wait_reason = explain_wait(id, status, reason);
    jobs[id] = std::move(status);
  }
  return jobs;
}

}  // namespace slipway::cluster
