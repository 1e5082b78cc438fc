#pragma once

// Decides which failed attempts of one RUN stay on the disk, and which attempt --resume continues from.
// An attempt is one execution of the RUN's command (see attempt.hpp).
//
// A failed attempt may hold hours of compiled objects, and may also take much disk space. Normally only the
// latest attempt is kept. But a user who forgets --resume and then presses Ctrl-C must not lose those hours.
// If the latest attempt started clean and ended much sooner than an earlier attempt, both attempts are
// therefore kept, and the earlier attempt is the one to resume.

#include <functional>
#include <string>
#include <vector>

#include "engine/run/attempt.hpp"
#include "store/trash.hpp"

namespace slipway::engine {

class FailedAttempts {
 public:
  // Finds the attempts that earlier builds of the project left for stage.steps[step_number].
  // The step may have been edited since then, or may have moved within its stage.
  FailedAttempts(store::Store& store, const std::string& project, const plan::Stage& stage,
                 size_t step_number);

  // The attempt that --resume continues from, or null. Call this function before add().
  const Attempt* best_to_resume() const;

  // Keeps an attempt that has just ended without success, and removes the attempts that it supersedes.
  void add(Attempt attempt);

  // Removes all failed attempts if the next attempt may need their disk space.
  void discard_if_disk_is_low();

  // Returns a function that moves the successful attempt and all failed attempts to the trash.
  // The caller runs that function once the step's result is in the cache, so that a crash loses no work.
  std::function<void()> removal_after_success(Attempt successful, store::Trash& trash);

 private:
  void discard_all();

  store::Store& store_;
  std::vector<Attempt> attempts_;
};

}  // namespace slipway::engine
