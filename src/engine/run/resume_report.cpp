// Collects what happened to the failed runs during a `build --resume`, and words the warning for a build that
// has resumed none of them.

#include "engine/run/resume_report.hpp"

#include <vector>

#include "base/text.hpp"
#include "engine/run/attempt.hpp"

namespace slipway::engine {
namespace {

// A warning names at most this many failed steps.
constexpr size_t kMostNamedFailedSteps = 3;

}  // namespace

void ResumeReport::begin() {
  if (!options_.resume) return;
  const auto note_step = [this](const Attempt& attempt) {
    const StepPlace& place = attempt.place();
    if (place.project != options_.project) return;
    failed_steps_.insert(quote(place.title) + " of the stage " + printable(place.stage));
  };
  Attempt::for_each(store_, note_step, [this](const Error& error) { warn_of_unreadable(error); });
}

void ResumeReport::note_resumed() {
  const std::lock_guard lock(mutex_);
  has_resumed_ = true;
}

void ResumeReport::note_clean_start() {
  const std::lock_guard lock(mutex_);
  has_started_clean_ = true;
}

void ResumeReport::warn(const Warning& warning) {
  if (!options_.resume) return;
  const std::lock_guard lock(mutex_);
  const bool is_new = warnings_.insert(warning.message).second;
  if (is_new) tasks_.warn(warning);
}

void ResumeReport::warn_of_unreadable(const Error& error) {
  warn({.message = std::string("--resume cannot read a failed run: ") + error.what(),
        .remedy = error.remedy()});
}

void ResumeReport::finish() {
  if (!options_.resume || has_resumed_ || !warnings_.empty()) return;
  warn({.message = "--resume has resumed nothing: " + reason_for_nothing()});
}

std::string ResumeReport::reason_for_nothing() const {
  if (failed_steps_.empty()) {
    return "the store has no failed run of this build file; such a run is kept until its step succeeds, or "
           "until gc removes it";
  }

  std::vector<std::string> steps(failed_steps_.begin(), failed_steps_.end());
  if (steps.size() > kMostNamedFailedSteps) {
    steps.resize(kMostNamedFailedSteps);
    steps.emplace_back("others");
  }
  const std::string kept = "failed runs are kept for " + join(steps, ", ");
  if (!has_started_clean_) return kept + ", but no command had to run";
  return kept + ", but only other steps ran";
}

}  // namespace slipway::engine
