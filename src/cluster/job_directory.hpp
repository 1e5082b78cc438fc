#pragma once

#include "cache/location.hpp"
#include "engine/options.hpp"
#include "plan/planner.hpp"

namespace slipway::cluster {

// The command that builds one stage of an order.
std::vector<std::string> worker_command(const std::string& program, const cache::Location& cache,
                                        const Digest& spec, const std::string& stage);

// A private directory that the nodes see. It has the logs of an order's jobs, and what must be in no script,
// since administrators can read those and Slurm keeps them: secrets, proxy arguments and --build-env.
class JobDirectory {
 public:
  JobDirectory(const fs::path& parent, const Digest& spec, const engine::Options& options,
               const plan::Options& plan);

  static std::string short_name(const Digest& spec) { return spec.hex().substr(0, 12); }
  // Removes those that dead builds have left, unless their orders, by short name, still have jobs.
  static void sweep(const fs::path& parent, const std::set<std::string>& busy);

  fs::path log_of(const std::string& job) const { return directory_ / (job + ".log"); }
  // Runs the command, and says in the log when it starts and that it has succeeded.
  std::string script(std::vector<std::string> command) const;
  // When no job is left.
  void remove() const;

 private:
  fs::path directory_;
  std::vector<std::string> flags_;
};

}  // namespace slipway::cluster
