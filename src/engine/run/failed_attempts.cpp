// Finds, ranks and removes the failed "attempts" of one RUN.
// An attempt is one execution of the command, whose files stay on the disk for --resume.
// The latest attempt is kept, and so is an earlier attempt that ran much longer.

#include "engine/run/failed_attempts.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "base/files.hpp"
#include "base/units.hpp"

namespace slipway::engine {
namespace {

// An earlier attempt survives a later attempt only if the earlier attempt ran more than this many times as
// long. With a smaller factor, an ordinary rerun that fails a little sooner would often keep stale files.
constexpr double kMuchLongerFactor = 4;

// An attempt of up to this length is so cheap to repeat that it never survives a later attempt.
constexpr double kCheapAttemptSeconds = 1;

// An attempt that was killed has no recorded duration, and is assumed to have run this long.
// With the factor above, such an attempt survives any later attempt of less than a minute.
constexpr double kAssumedSecondsIfKilled = 240;

// With less free space than this, room for the next attempt matters more than the chance to resume.
constexpr uint64_t kLowDiskSpace = kGiB;

// Whether `earlier` probably holds much more finished work than `later`.
bool holds_much_more_work(const Attempt& earlier, const Attempt& later) {
  const std::optional<double> later_seconds = later.seconds();
  // A resumed attempt includes the files of its predecessor, however short the attempt was.
  if (later.is_resumed() || !later_seconds) return false;

  const double earlier_seconds = earlier.seconds().value_or(kAssumedSecondsIfKilled);
  return earlier_seconds > std::max(kCheapAttemptSeconds, *later_seconds * kMuchLongerFactor);
}

bool is_attempt_of(const Attempt& attempt, const std::string& project, const plan::Stage& stage,
                   size_t step_number) {
  const StepPlace& place = attempt.place();
  return place.project == project && place.stage == stage.name && match_step(place, stage) == step_number;
}

}  // namespace

FailedAttempts::FailedAttempts(store::Store& store, const std::string& project, const plan::Stage& stage,
                               size_t step_number)
    : store_(store) {
  for (const std::string& name : list_directory_if_exists(store.local() / store::kStepsDirectory)) {
    std::optional<Attempt> attempt = Attempt::open(store, name);
    if (attempt && is_attempt_of(*attempt, project, stage, step_number)) {
      attempts_.push_back(std::move(*attempt));
    }
  }

  // The attempt to resume goes first.
  // That is the latest attempt, unless the previous attempt holds much more work.
  std::ranges::sort(attempts_, std::greater(), &Attempt::start_time);
  if (attempts_.size() > 1 && holds_much_more_work(attempts_[1], attempts_[0])) {
    std::swap(attempts_[0], attempts_[1]);
  }
}

const Attempt* FailedAttempts::best_to_resume() const {
  if (attempts_.empty()) return nullptr;
  return &attempts_.front();
}

void FailedAttempts::add(Attempt attempt) {
  attempt.record_failure();

  const auto is_much_longer = [&](const Attempt& earlier) { return holds_much_more_work(earlier, attempt); };
  const auto longer = std::ranges::find_if(attempts_, is_much_longer);

  std::vector<Attempt> survivors;
  survivors.push_back(std::move(attempt));
  if (longer != attempts_.end()) {
    survivors.push_back(std::move(*longer));
    attempts_.erase(longer);
  }
  discard_all();
  attempts_ = std::move(survivors);
}

void FailedAttempts::discard_if_disk_is_low() {
  if (free_space(store_.local()) < kLowDiskSpace) discard_all();
}

std::function<void()> FailedAttempts::removal_after_success(Attempt successful, store::Trash& trash) {
  attempts_.push_back(std::move(successful));

  // A std::function must be copyable, and an Attempt is not.
  const auto attempts = std::make_shared<std::vector<Attempt>>();
  attempts->swap(attempts_);
  return [attempts, &trash] {
    for (Attempt& attempt : *attempts) trash.add(std::move(attempt).discard());
  };
}

void FailedAttempts::discard_all() {
  // The TempDir that discard() returns is destroyed at once, which removes the files.
  for (Attempt& attempt : attempts_) std::move(attempt).discard();
  attempts_.clear();
}

}  // namespace slipway::engine
