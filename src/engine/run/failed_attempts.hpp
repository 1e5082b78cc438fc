#pragma once

// Decides which failed attempts of one RUN stay on the disk, and which attempt --resume continues from.
// An attempt is one execution of the RUN's command (see attempt.hpp).
//
// A failed attempt may hold hours of compiled objects, and may also take much disk space. For each "variant"
// of the step (see attempt_match.hpp), normally only the latest attempt is kept. But a user who forgets
// --resume and then presses Ctrl-C must not lose those hours. If an earlier attempt has cost clearly more
// time than the latest attempt, both are therefore kept, and the earlier attempt is the one to resume.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/run/attempt.hpp"
#include "engine/run/attempt_match.hpp"
#include "store/trash.hpp"

namespace slipway::engine {

// What is known of a failed attempt. The attempt is not held open, so that other builds can remove it.
struct FailedAttempt {
  std::string name;
  AttemptMatch match;
  double cost = 0;  // see Attempt::cost()
  int64_t start_time = 0;
  // The attempt has the step's cache key, but another Dockerfile's build has made it.
  bool is_of_other_project = false;
};

// The attempts that --resume may continue from, with the best first.
std::vector<FailedAttempt> rank_for_resume(const std::vector<FailedAttempt>& attempts);
// The attempts that are not worth keeping once a later attempt, which has cost `cost` seconds, has failed.
std::vector<FailedAttempt> superseded_by_failure(const std::vector<FailedAttempt>& attempts, double cost);
// The same for a later attempt that has succeeded.
std::vector<FailedAttempt> superseded_by_success(const std::vector<FailedAttempt>& attempts, double cost);

class FailedAttempts {
 public:
  // Says whether the RUN that stood at a place in an earlier build is the step that is about to run.
  using IsSameStep = std::function<bool(const StepPlace&)>;

  // Finds the attempts that earlier builds have left for the step.
  FailedAttempts(store::Store& store, const PendingStep& step, const IsSameStep& is_same_step,
                 const Attempt::OnUnreadable& on_unreadable);

  const std::vector<FailedAttempt>& all() const { return attempts_; }

  // Keeps an attempt that has just ended without success, and removes the attempts that it supersedes.
  void add(Attempt attempt);

  // Removes the attempts that are quick to repeat, if the next attempt may need their disk space.
  void discard_if_disk_is_low();

  // Returns a function that moves the successful attempt, and the attempts that it supersedes, to the trash.
  // The caller runs that function once the step's result is in the cache, so that a crash loses no work.
  std::function<void()> removal_after_success(Attempt successful, store::Trash& trash) const;

 private:
  void discard(const std::vector<FailedAttempt>& attempts);

  store::Store& store_;
  std::vector<FailedAttempt> attempts_;
};

}  // namespace slipway::engine
