#pragma once

// Decides when a RUN looks for, shares and withdraws a failed attempt in the shared cache.
// shared_attempt.hpp has the entry that holds such an attempt.

#include <optional>
#include <string>

#include "engine/run/attempt_match.hpp"
#include "engine/run/shared_attempt.hpp"
#include "engine/step.hpp"

namespace slipway::engine {

class SharedFailure {
 public:
  // `spec` is the step's clean start. Reads the cache only in a cluster job, or with --resume.
  SharedFailure(const StepContext& context, const plan::Run& run, const PendingStep& step, RunSpec spec);

  // The same step's failed attempt in an earlier build.
  const std::optional<SharedAttempt>& earlier() const { return earlier_; }
  // False, with a line of output, if a resumed result could carry a credential into the shared cache.
  bool allows_resuming(const events::Tasks::Running& task) const;
  // Call when the step has succeeded.
  void withdraw_earlier() const;

  // Call when the step has failed. Does nothing outside a cluster job. A failure to share is only a warning.
  void share(const std::string& attempt_name, const events::Tasks::Running& task) const;

 private:
  bool may_hold_credential() const;

  const StepContext& context_;
  const plan::Run& run_;
  RunSpec spec_;
  Digest entry_name_;
  std::optional<SharedAttempt> earlier_;
};

}  // namespace slipway::engine
