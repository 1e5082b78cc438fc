// Finds, ranks and removes the failed "attempts" of one RUN.
// An attempt is one execution of the command, whose files stay on the disk for --resume.
// An attempt's "cost" is the time that has gone into those files.

#include "engine/run/failed_attempts.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>

#include "base/files.hpp"
#include "base/units.hpp"

namespace slipway::engine {
namespace {

using MatchKind = AttemptMatch::Kind;

// An earlier attempt outranks a later attempt only if its cost exceeds the later cost by this factor and by
// this margin. Without them, an ordinary rerun that fails a little sooner would often keep stale files.
constexpr double kCostlierFactor = 1.2;
constexpr double kCostlierMarginSeconds = 1;

// A build argument such as a date makes a new variant in every build. Beyond this many attempts of other
// variants, the cheapest are removed.
constexpr size_t kMostAttemptsOfOtherVariants = 32;

// With less free space than this, room for the next attempt matters more than the chance to resume an
// attempt that has cost less than the time below. A costlier attempt is left for gc to remove.
constexpr uint64_t kLowDiskSpace = kGiB;
constexpr double kSecondsWorthKeepingOnLowDisk = 60;

bool is_clearly_costlier(double earlier_cost, double later_cost) {
  return earlier_cost > later_cost * kCostlierFactor + kCostlierMarginSeconds;
}

std::vector<FailedAttempt> attempts_where(const std::vector<FailedAttempt>& attempts,
                                          const std::function<bool(const FailedAttempt&)>& is_wanted) {
  std::vector<FailedAttempt> wanted;
  std::ranges::copy_if(attempts, std::back_inserter(wanted), is_wanted);
  return wanted;
}

// Puts the latest attempt first, unless an earlier attempt is clearly costlier.
void put_best_first(std::vector<FailedAttempt>& attempts) {
  if (attempts.empty()) return;
  std::ranges::sort(attempts, std::greater(), &FailedAttempt::start_time);
  auto best = attempts.begin();
  for (auto earlier = best + 1; earlier != attempts.end(); ++earlier) {
    if (is_clearly_costlier(earlier->cost, best->cost)) best = earlier;
  }
  std::rotate(attempts.begin(), best, best + 1);
}

// Another project may want its attempt for --resume even after a change to that project's files.
bool is_own_attempt(const FailedAttempt& attempt) {
  return attempt.match.is_same_variant() && !attempt.is_of_other_project;
}

std::vector<FailedAttempt> surplus_of_other_variants(const std::vector<FailedAttempt>& attempts) {
  std::vector<FailedAttempt> others =
      attempts_where(attempts, [](const FailedAttempt& attempt) { return !attempt.match.is_same_variant(); });
  if (others.size() <= kMostAttemptsOfOtherVariants) return {};
  std::ranges::sort(others, {}, &FailedAttempt::cost);
  others.resize(others.size() - kMostAttemptsOfOtherVariants);
  return others;
}

}  // namespace

std::vector<FailedAttempt> rank_for_resume(const std::vector<FailedAttempt>& attempts) {
  std::vector<FailedAttempt> ranked =
      attempts_where(attempts, [](const FailedAttempt& attempt) { return attempt.match.is_same_variant(); });
  std::vector<FailedAttempt> doubtful = attempts_where(
      attempts, [](const FailedAttempt& attempt) { return attempt.match.kind == MatchKind::PerhapsVariant; });
  put_best_first(ranked);
  put_best_first(doubtful);
  ranked.insert(ranked.end(), doubtful.begin(), doubtful.end());
  return ranked;
}

std::vector<FailedAttempt> superseded_by_failure(const std::vector<FailedAttempt>& attempts, double cost) {
  std::vector<FailedAttempt> superseded = attempts_where(attempts, is_own_attempt);
  put_best_first(superseded);
  if (!superseded.empty() && is_clearly_costlier(superseded.front().cost, cost)) {
    superseded.erase(superseded.begin());
  }
  std::ranges::copy(surplus_of_other_variants(attempts), std::back_inserter(superseded));
  return superseded;
}

std::vector<FailedAttempt> superseded_by_success(const std::vector<FailedAttempt>& attempts, double cost) {
  return attempts_where(attempts, [cost](const FailedAttempt& attempt) {
    // A quick success of an edited instruction may be a mere experiment, which the user will undo.
    if (attempt.match.kind == MatchKind::EditedInstruction) return !is_clearly_costlier(attempt.cost, cost);
    return attempt.match.kind == MatchKind::SameInstruction;
  });
}

FailedAttempts::FailedAttempts(store::Store& store, const PendingStep& step, const IsSameStep& is_same_step,
                               const Attempt::OnUnreadable& on_unreadable)
    : store_(store) {
  const auto add_if_of_step = [&](const Attempt& attempt) {
    const bool has_same_key = attempt.identity() && attempt.identity()->key == step.identity.key;
    if (!has_same_key && !is_same_step(attempt.place())) return;
    attempts_.push_back(
        {.name = attempt.name(),
         .match = match_attempt(attempt.place(), attempt.identity(), attempt.spec().process, step),
         .cost = attempt.cost(),
         .start_time = attempt.start_time(),
         .is_of_other_project = attempt.place().project != step.place.project});
  };
  Attempt::for_each(store, add_if_of_step, on_unreadable);
}

void FailedAttempts::add(Attempt attempt) {
  attempt.record_failure();
  discard(superseded_by_failure(attempts_, attempt.cost()));
  attempts_.push_back({.name = attempt.name(), .cost = attempt.cost(), .start_time = attempt.start_time()});
}

void FailedAttempts::discard_if_disk_is_low() {
  if (attempts_.empty() || free_space(store_.local()) >= kLowDiskSpace) return;
  discard(attempts_where(attempts_, [](const FailedAttempt& attempt) {
    return is_own_attempt(attempt) && attempt.cost < kSecondsWorthKeepingOnLowDisk;
  }));
}

std::function<void()> FailedAttempts::removal_after_success(Attempt successful, store::Trash& trash) const {
  const std::vector<FailedAttempt> superseded = superseded_by_success(attempts_, successful.cost());
  // A std::function must be copyable, and an Attempt is not.
  const auto own = std::make_shared<Attempt>(std::move(successful));
  return [own, superseded, &store = store_, &trash] {
    trash.add(std::move(*own).discard());
    for (const FailedAttempt& failed : superseded) {
      std::optional<Attempt> attempt = Attempt::open(store, failed.name);
      if (attempt) trash.add(std::move(*attempt).discard());
    }
  };
}

void FailedAttempts::discard(const std::vector<FailedAttempt>& attempts) {
  for (const FailedAttempt& failed : attempts) {
    // The TempDir that discard() returns is destroyed at once, which removes the files.
    std::optional<Attempt> attempt = Attempt::open(store_, failed.name);
    if (attempt) std::move(*attempt).discard();
    std::erase_if(attempts_, [&](const FailedAttempt& kept) { return kept.name == failed.name; });
  }
}

}  // namespace slipway::engine
