#pragma once

// Implements the batch scheduler interface for Slurm, through the commands sinfo, sbatch, squeue and scancel.
// None of these commands needs Slurm's accounting database, which some clusters lack.

#include <map>
#include <string>
#include <vector>

#include "cluster/job_directory.hpp"
#include "cluster/scheduler.hpp"
#include "site/settings.hpp"

namespace slipway::cluster {

// Environment variables that no job may inherit.
// sbatch sends its environment to Slurm's controller, and the controller keeps that environment on disk.
struct PrivateVariables {
  std::vector<std::string> names;
  std::vector<std::string> values;  // a variable with one of these values is private, whatever its name
};

class Slurm final : public Scheduler {
 public:
  // Asks sinfo for the size of the nodes. Throws if Slurm cannot be reached, if the partition has no node,
  // or if the settings name several clusters.
  Slurm(site::SlurmSettings settings, const PrivateVariables& private_variables);

  // The most that one job may ask for: the partition's most common node, limited by the [slurm] table of
  // Slipway's configuration file.
  JobSize largest_job() const { return largest_job_; }
  // Identifies the way in which this process reaches its cluster. Builds with equal origins use one cluster.
  // Builds with different origins may or may not.
  const std::string& origin() const { return origin_; }
  // The environment variable in which a running job finds the name of its node.
  static std::string node_name_variable();
  static ArrayVariables array_variables();

  JobId submit(const Submission& submission) override;
  std::map<JobId, JobStatus> list() override;
  void cancel(const JobId& id) override;
  void cancel_by_name(const std::string& name) override;
  void read_log(const fs::path& log, uint64_t offset, const LogReceiver& receive) override;
  void clear_log(const fs::path& log) override;
  SchedulerWording wording() const override;

 private:
  void measure_nodes();
  std::vector<std::string> sbatch_arguments(const Submission& submission) const;

  site::SlurmSettings settings_;
  std::vector<std::string> environment_changes_;  // for every Slurm command, in the form of Command::env
  std::string origin_;
  JobSize largest_job_;
  bool requests_memory_ = false;  // false on a cluster that does not know the memory of its nodes
};

// Parses the output of squeue, which has one line "ID|NAME|STATE|REASON" for each job.
// Other lines are skipped.
std::map<JobId, JobStatus> parse_squeue_output(const std::string& output);

}  // namespace slipway::cluster
