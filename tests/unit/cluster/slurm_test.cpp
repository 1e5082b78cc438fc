#include "cluster/slurm.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace slipway::cluster {
namespace {

TEST(Slurm, TranslatesStatesAndReasons) {
  struct Case {
    std::string state_name;
    std::string reason;
    JobState state;
    std::string wait_reason;
  };
  const std::string release = "; scontrol release 7 lets the job go on";
  const std::vector<Case> cases{
      {"PENDING", "None", JobState::Queued},
      {"PENDING", "Dependency", JobState::Queued, "Dependency"},
      {"PENDING", "PartitionDown", JobState::Queued,
       "PartitionDown; if that lasts, check [slurm] in the site settings"},
      {"PENDING", "JobHeldUser", JobState::Held, "JobHeldUser" + release},
      {"PENDING", "launch failed requeued held", JobState::Held, "launch failed requeued held" + release},
      {"REQUEUE_HOLD", "None", JobState::Held, "REQUEUE_HOLD" + release},
      {"RESV_DEL_HOLD", "None", JobState::Held, "RESV_DEL_HOLD" + release},
      {"SPECIAL_EXIT", "None", JobState::Held, "SPECIAL_EXIT" + release},
      {"RUNNING", "Prolog", JobState::Running},
      {"COMPLETING", "None", JobState::Running},
      {"SUSPENDED", "None", JobState::Running},
      {"A_FUTURE_STATE", "None", JobState::Running},
      {"COMPLETED", "None", JobState::Succeeded},
      {"FAILED", "NonZeroExitCode", JobState::Failed},
      {"OUT_OF_MEMORY", "None", JobState::OutOfMemory},
      {"TIMEOUT", "TimeLimit", JobState::TimedOut},
      {"CANCELLED", "JobHeldUser", JobState::Cancelled},
      {"PREEMPTED", "None", JobState::Evicted},
      {"NODE_FAIL", "None", JobState::Evicted},
      {"BOOT_FAIL", "None", JobState::Evicted},
      {"DEADLINE", "None", JobState::Evicted},
  };

  for (const Case& test : cases) {
    const std::string line = "7|job|" + test.state_name + "|" + test.reason + "\n";
    SCOPED_TRACE(line);
    const JobStatus status = parse_squeue_output(line).at("7");
    EXPECT_EQ(status.name, "job");
    EXPECT_EQ(status.state, test.state);
    EXPECT_EQ(status.state_name, test.state_name);
    EXPECT_EQ(status.wait_reason, test.wait_reason);
  }
}

TEST(Slurm, IgnoresHeadingsAndTheRevokedCopiesInAFederation) {
  const auto jobs = parse_squeue_output(
      "CLUSTER: far\n"
      "7|a|REVOKED|None\n"
      "7|a|FAILED|None\n"
      "8|b|COMPLETED|None\n"
      "8|b|REVOKED|None\n"
      "9|c|REVOKED|None\n");

  ASSERT_EQ(jobs.size(), 3U);
  EXPECT_EQ(jobs.at("7").state, JobState::Failed);
  EXPECT_EQ(jobs.at("8").state, JobState::Succeeded);
  EXPECT_EQ(jobs.at("9").state, JobState::Running);
}

}  // namespace
}  // namespace slipway::cluster
