#pragma once

// Makes the jobs of a team, which all build the same stage, agree on one result for a step.
//
// One job claims the step and runs it. The other jobs wait for its result. If the step may be spread
// (spread_rule.hpp), they run the step too, but only once the first job has met a compile that is not cached.
// So a step that compiles nothing runs once. Of the jobs that finish, one claims the right to publish.

#include <optional>
#include <vector>

#include "engine/step.hpp"
#include "team/team.hpp"

namespace slipway::engine {

// The names under which the jobs claim the parts of a step.
struct StepWork {
  explicit StepWork(const Digest& key);

  team::WorkId running;
  team::WorkId compiling;  // held by every job in which the step has compiles to do
  team::WorkId publishing;
};

// The functions that wait return another job's result, or nullopt if this job must go on.
class TeamStep {
 public:
  // The engine of `context` must have a team.
  TeamStep(const StepContext& context, const Digest& key);
  TeamStep(const TeamStep&) = delete;
  TeamStep& operator=(const TeamStep&) = delete;
  // Lets another job take over.
  ~TeamStep() { release_claims(team::Ending::Abandoned); }

  // Throws if the step has failed in the job that had claimed the step.
  std::optional<store::StepResult> await_result_or_turn_to_run();
  std::optional<store::StepResult> await_result_or_turn_to_publish();

  void note_published() { release_claims(team::Ending::Finished); }
  void note_failure(const Error& error);

 private:
  const plan::Run* run() const;
  bool may_join() const;
  bool try_claim(team::WorkId work, team::Patience patience);
  std::optional<store::StepResult> find_result() const;
  std::optional<store::StepResult> find_announced_result() const;
  void prepare_root_file_system() const;
  void release_claims(team::Ending ending);

  const StepContext& context_;
  team::Team& team_;
  Digest key_;
  StepWork work_;
  std::vector<team::WorkId> claims_;
};

}  // namespace slipway::engine
