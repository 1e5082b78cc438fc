#pragma once

// Provides the files and the command with which a cluster job starts a worker, the Slipway process that
// builds one stage. The worker reads a description of the build, the "build spec", from a cache that
// all nodes share.
//
// A scheduler keeps the scripts of jobs, and administrators can read the scripts. So no script may hold a
// secret, a proxy build argument or a --build-env value. Those values go into a private "job directory",
// which all nodes see:
//
//   UID-SPEC-ORIGIN/variables   a shell script that exports the proxy arguments and --build-env
//   UID-SPEC-ORIGIN/secret-ID   the value of one secret
//   UID-SPEC-ORIGIN/JOB.log     the output of one job; JOB.log.N for each node of a job array
//
// Several clusters may share a file system, and a build sees only the jobs of its own cluster. So a
// directory's name includes a hash of its "origin", which says how the build that made the directory reached
// its cluster.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "cache/location.hpp"
#include "engine/options.hpp"
#include "plan/planner.hpp"

namespace slipway::cluster {

// The command that builds one stage of the build spec `spec`, which is in the shared cache at `cache`.
// `flags` are further flags of the worker, which must hold nothing private.
std::vector<std::string> worker_command(const std::string& program, const cache::Location& cache,
                                        const Digest& spec, const std::string& stage,
                                        const std::vector<std::string>& flags);

// The flags that the workers of a stage on `nodes` nodes have in common, apart from kTeamFlag.
std::vector<std::string> flags_for_nodes(unsigned nodes, const engine::Options& options);
// Its value tells the workers of one submission from those of an earlier submission of the same stage.
constexpr const char* kTeamFlag = "--team";
// Its value tells the workers of one submission apart, and goes from 1 to the number of nodes.
constexpr const char* kNodeNumberFlag = "--node-number";

// The environment variables in which an element of a job array finds the values of those two flags.
struct ArrayVariables {
  std::string id;
  std::string index;
};

// The first digits of a build spec's digest, as used in the names of jobs and of job directories.
std::string short_spec_id(const Digest& spec);

// Where a build keeps job directories, and what the build knows of its cluster.
struct JobDirectories {
  fs::path parent;
  std::string origin;
  std::set<std::string>
      active_specs;  // the short_spec_id() of each spec that has unfinished jobs on the cluster

  // The directory for a spec. If the spec has unfinished jobs, the result is the directory that those jobs
  // use.
  fs::path path_for(const Digest& spec) const;

  // Removes the directories that this user's dead builds have left. A directory stays if its spec is active,
  // or if a file in it has just changed. A directory of another origin stays for longer than any job can
  // wait.
  void remove_abandoned() const;
};

// The job directory of one build spec. The destructor leaves the directory, since jobs may outlive the build.
class JobDirectory {
 public:
  // Creates the directory, or reuses the directory of an earlier build. Writes the private
  // values. Throws if another user owns the directory or has access to the directory.
  JobDirectory(fs::path directory, const engine::Options& options, const plan::Options& plan_options);

  fs::path log_path(const std::string& job_name) const { return directory_ / (job_name + ".log"); }

  // A shell script that runs a worker_command() with the private values. The script also logs
  // the events "job" and "done", which tell the submitting host that the job has started and
  // that the worker has succeeded. The scheduler must put the name of the node into the
  // environment variable `node_name_variable`. `array` is set for a job array.
  std::string script(std::vector<std::string> command, const std::string& node_name_variable,
                     const std::optional<ArrayVariables>& array = std::nullopt) const;

  // Call when no job needs the directory any more. Errors are ignored.
  void remove() const;

 private:
  void write_variables(const engine::Options& options, const plan::Options& plan_options);
  void write_secrets(const engine::Options& options);

  fs::path directory_;
  std::vector<std::string> worker_flags_;  // these flags name the private values, but do not hold them
};

}  // namespace slipway::cluster
