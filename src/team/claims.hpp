#pragma once

// Decides which job of a team does which piece of work. A "team" is the jobs that build one stage together,
// and each job has a number from 1. This class does no I/O: team.hpp carries the bulletins between the jobs.
//
// A job "claims" a piece of work in three moves:
//   1. The job posts that it wants the work.
//   2. The job reads all the other bulletins. Of two jobs that want the same work, at least one sees the
//   other.
//   3. The job gives way if another job holds the work, or wants the work and has a lower number.
//      If a job with a higher number wants the work, the job reads again until that job has decided.
//      Otherwise the job holds the work.
//
// A claim is only advice. It expires when its job falls silent, and at worst the work is then done twice.
// A job measures silence by its own heartbeats. So the hosts' clocks do not matter, and no claim expires
// while the cache is down for all jobs.

#include <map>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "team/bulletin.hpp"

namespace slipway::team {

// After how many heartbeats of silence a job's claim expires.
enum class Patience : unsigned {
  Short = 8,  // for work that does no harm when it is done twice
  Long = 30,  // for a step that the user expects to run once
};

enum class Ending {
  Abandoned,  // another job should do the work
  Finished,
  Failed,
};

class Claims {
 public:
  enum class Decision { Granted, Refused, Undecided };

  Claims(unsigned own_number, std::string node);

  const Bulletin& own_bulletin() const { return own_; }
  void beat() { ++own_.beat; }
  void leave();
  // Takes in the latest bulletin of another job. Returns whether the job has finished more work.
  bool observe(unsigned job, Bulletin bulletin);

  // Whether any live job wants or holds the work. This job counts too.
  bool is_taken(WorkId work, Patience patience) const;
  bool is_finished(WorkId work) const { return finished_.contains(work); }
  // Whether another job has failed in the work, and has not been started again since.
  bool has_failed(WorkId work) const;

  // Move 1 of a claim.
  void want(WorkId work) { own_.wanted.insert(work); }
  // Move 3 of a claim. After Undecided, the caller must read the bulletins and call again.
  Decision decide(WorkId work, Patience patience);
  // Holds the work whatever the other jobs do.
  void hold(WorkId work) { own_.held.insert(work); }
  void release(WorkId work, Ending ending);

  void set_share(WorkId step, Share share) { own_.shares[step] = share; }
  // The shares of all jobs, dead jobs included, each with the name of its node.
  std::vector<std::pair<std::string, Share>> shares_of(WorkId step) const;

 private:
  struct OtherJob {
    Bulletin bulletin;
    uint64_t last_heard = 0;  // this job's beat when the other job's beat last changed
  };

  bool is_alive(const OtherJob& other, Patience patience) const;

  unsigned own_number_;
  Bulletin own_;
  std::map<unsigned, OtherJob> others_;  // by number
  std::vector<Bulletin> replaced_runs_;  // the last bulletins of jobs that were started again
  std::unordered_set<WorkId> finished_;
};

}  // namespace slipway::team
