#include "engine/run/failed_attempts.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "engine/schedule/step_history.hpp"

namespace slipway::engine {
namespace {

using AttemptKind = AttemptMatch::Kind;

// The names are single letters, and a later letter has started later.
FailedAttempt failed_attempt(char name, double cost, AttemptKind kind = AttemptKind::SameInstruction) {
  return {.name = {name}, .match = {.kind = kind}, .cost = cost, .start_time = name};
}

std::string letters_of(const std::vector<FailedAttempt>& attempts) {
  std::string letters;
  for (const FailedAttempt& attempt : attempts) letters += attempt.name;
  return letters;
}

TEST(FailedAttempts, AreRankedAndKeptByTheirCost) {
  // The later attempt, which fails or succeeds, costs 100 seconds.
  struct Case {
    const char* rule;
    std::vector<FailedAttempt> attempts;
    const char* ranked;
    const char* gone_after_failure;
    const char* gone_after_success;
  };
  const std::vector<Case> cases{
      {"of equals, the latest", {failed_attempt('a', 105), failed_attempt('b', 100)}, "ba", "ba", "ab"},
      {"twice the cost stays", {failed_attempt('a', 200), failed_attempt('b', 100)}, "ab", "b", "ab"},
      {"the costliest, however many follow",
       {failed_attempt('a', 900), failed_attempt('b', 300), failed_attempt('c', 1)},
       "acb",
       "cb",
       "abc"},
      {"a variant is left alone", {failed_attempt('a', 1, AttemptKind::Variant)}, "", "", ""},
      {"a doubtful attempt comes last",
       {failed_attempt('a', 1), failed_attempt('b', 900, AttemptKind::PerhapsVariant)},
       "ab",
       "a",
       "a"},
      {"a quick edit spares a long run",
       {failed_attempt('a', 900, AttemptKind::EditedInstruction)},
       "a",
       "",
       ""},
      {"but not a short run", {failed_attempt('a', 9, AttemptKind::EditedInstruction)}, "a", "a", "a"},
  };
  for (const Case& test : cases) {
    EXPECT_EQ(letters_of(rank_for_resume(test.attempts)), test.ranked) << test.rule;
    EXPECT_EQ(letters_of(superseded_by_failure(test.attempts, 100)), test.gone_after_failure) << test.rule;
    EXPECT_EQ(letters_of(superseded_by_success(test.attempts, 100)), test.gone_after_success) << test.rule;
  }
}

TEST(FailedAttempts, OfTooManyVariantsTheCheapestGoes) {
  std::vector<FailedAttempt> attempts(32, failed_attempt('a', 5, AttemptKind::Variant));
  attempts.push_back(failed_attempt('b', 1, AttemptKind::Variant));
  EXPECT_EQ(letters_of(superseded_by_failure(attempts, 100)), "b");
}

TEST(MatchAttempt, GoesByTheVariablesOfTheCacheKey) {
  struct Case {
    std::vector<std::string> old_variables;
    AttemptKind kind;
    AttemptKind kind_in_first_release;
    const char* difference;
  };
  const std::vector<Case> cases{
      {{"A=1", "GPU=80"}, AttemptKind::SameInstruction, AttemptKind::SameInstruction, ""},
      {{"A=1", "GPU=90"}, AttemptKind::Variant, AttemptKind::Variant, "with GPU=\"90\""},
      {{"A=1"}, AttemptKind::Variant, AttemptKind::Variant, "without GPU"},
      {{"A=1", "GPU=80", "HF_TOKEN=abcdefgh"},
       AttemptKind::Variant,
       AttemptKind::PerhapsVariant,
       "with another value of HF_TOKEN"},
  };
  const PendingStep step{.identity = {.key = Digest::of("new"), .variables = {"GPU=80", "A=1"}},
                         .process = {.env = {"GPU=80", "A=1", "MAX_JOBS=2"}}};
  for (const Case& test : cases) {
    const ProcessSpec process{.env = test.old_variables};
    const AttemptMatch match =
        match_attempt({}, StepIdentity{.variables = test.old_variables}, process, step);
    EXPECT_EQ(match.kind, test.kind) << test.difference;
    EXPECT_EQ(match.difference, test.difference);
    EXPECT_EQ(match_attempt({}, std::nullopt, process, step).kind, test.kind_in_first_release)
        << test.difference;
  }
}

TEST(StepHistory, AShortFailedRunDoesNotShrinkTheEstimates) {
  StepHistory history;
  history.add_run({.ending = {.cpu_seconds = 57600}, .peak = 900}, 3600, StepHistory::Extent::Whole);
  history.add_run({.ending = {.cpu_seconds = 2}, .peak = 5}, 2, StepHistory::Extent::Part);
  EXPECT_EQ(history.cpu_seconds / history.seconds, 16);
  EXPECT_EQ(history.peak_memory, 900U);

  history.add_run({.peak = 2000}, 60, StepHistory::Extent::Part);
  EXPECT_EQ(history.peak_memory, 2000U);
}

}  // namespace
}  // namespace slipway::engine
