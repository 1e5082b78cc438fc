#pragma once

// Provides the files and the command with which a cluster job starts a worker, the Slipway process that
// builds one stage. The worker reads a description of the build, the "build spec", from a cache that
// all nodes share.
//
// A scheduler keeps the scripts of jobs, and administrators can read the scripts. So no script may hold a
// secret, a proxy build argument or a --build-env value. Those values go into a private "job directory",
// which all nodes see:
//
//   UID-SPEC/variables   a shell script that exports the proxy arguments and --build-env
//   UID-SPEC/secret-ID   the value of one secret
//   UID-SPEC/JOB.log     the output of one job

#include <set>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "cache/location.hpp"
#include "engine/options.hpp"
#include "plan/planner.hpp"

namespace slipway::cluster {

// The command that builds one stage of the build spec `spec`, which is in the shared cache at `cache`.
std::vector<std::string> worker_command(const std::string& program, const cache::Location& cache,
                                        const Digest& spec, const std::string& stage);

// The first digits of a build spec's digest, as used in the names of jobs and of job directories.
std::string short_spec_id(const Digest& spec);

// The job directory of one build spec. The destructor leaves the directory, since jobs may outlive the build.
class JobDirectory {
 public:
  // Creates the directory in `parent`, or reuses the directory of an earlier build. Writes the private
  // values. Throws if another user owns the directory or has access to the directory.
  JobDirectory(const fs::path& parent, const Digest& spec, const engine::Options& options,
               const plan::Options& plan_options);

  fs::path log_path(const std::string& job_name) const { return directory_ / (job_name + ".log"); }

  // A shell script that runs a worker_command() with the private values. The script also logs
  // the events "job" and "done", which tell the submitting host that the job has started and
  // that the worker has succeeded. The scheduler must put the name of the node into the
  // environment variable `node_name_variable`.
  std::string script(std::vector<std::string> command, const std::string& node_name_variable) const;

  // Call when no job needs the directory any more. Errors are ignored.
  void remove() const;

 private:
  void write_variables(const engine::Options& options, const plan::Options& plan_options);
  void write_secrets(const engine::Options& options);

  fs::path directory_;
  std::vector<std::string> worker_flags_;  // these flags name the private values, but do not hold them
};

// Removes the job directories that this user's dead builds have left in `parent`.
// A directory stays if its short_spec_id() is in `active_specs`, or if a file in it has just changed.
void remove_abandoned_job_directories(const fs::path& parent, const std::set<std::string>& active_specs);

}  // namespace slipway::cluster
