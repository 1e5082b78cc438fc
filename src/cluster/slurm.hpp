// Slurm's commands. None needs its accounting database.
#pragma once

#include "cluster/jobs.hpp"

namespace slipway::cluster {

class Slurm {
 public:
  // No job's environment gets variables with these names or these values, since the controller keeps it on
  // its disk.
  Slurm(site::SlurmSettings settings, std::vector<std::string> names, const std::vector<std::string>& hidden);

  // What one job may ask for, by the site's settings and its usual node.
  Size largest() const { return largest_; }

  struct Submission {
    std::string name;
    std::string script;
    fs::path log;  // is added to
    Size size;
    std::vector<std::string> after;  // ids
  };
  // Returns the id.
  std::string submit(const Submission& job) const;

  struct Listed {
    std::string name;
    std::string state;  // such as "PENDING"
    std::string reason;

    bool is_held() const;    // until somebody releases it
    bool is_queued() const;  // held or not; any earlier run of it is over
    bool has_ended() const;
    bool was_ended_by_slurm() const;
  };
  // This user's jobs, by id. Those that have ended are listed for some minutes.
  std::map<std::string, Listed> list() const;
  // By ids, or by scancel's filters. Works though this process has been interrupted.
  void cancel(const std::vector<std::string>& which) const;

 private:
  void measure_nodes();

  site::SlurmSettings settings_;
  std::vector<std::string> env_;  // of every command, as Command::env
  Size largest_;
  bool counts_memory_ = false;
};

}  // namespace slipway::cluster
