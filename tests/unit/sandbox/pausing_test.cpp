#include "sandbox/memory/pausing.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "base/units.hpp"

namespace slipway::sandbox {
namespace {

TEST(PeakHistory, EstimatesFromRecentPeaksThatAreLargeEnough) {
  PeakHistory history;
  for (const uint64_t peak : {160, 320, 480, 640, 1600}) history.add("cc1plus", peak);
  EXPECT_EQ(history.expected_peak("cc1plus", 0), 680U);  // the 75th percentile, plus 1/16
  EXPECT_EQ(history.expected_peak("cc1plus", 681), 1700U);
  EXPECT_EQ(history.expected_peak("cc1plus", 1701), 0U);
  EXPECT_EQ(history.expected_peak("ld", 0), 0U);
  EXPECT_EQ(history.highest_peak("cc1plus"), 1600U);

  for (int i = 0; i < 32; ++i) history.add("cc1plus", 100);
  EXPECT_EQ(history.highest_peaks().at("cc1plus"), 100U);
}

// One step with a budget of 1000 MiB, of which claims may fill 920 MiB. The clock is simulated.
class Pausing : public testing::Test {
 protected:
  static constexpr uint64_t kBudget = 1000 * kMiB;

  WatchedProcess& start(uint64_t mib, const char* program = "cc1plus", WatchedProcess* parent = nullptr) {
    if (parent != nullptr) ++parent->child_count;
    return processes_.emplace_back(WatchedProcess{.profile = &profile_,
                                                  .program = program,
                                                  .memory = mib * kMiB,
                                                  .first_seen = now_,
                                                  .last_grew = now_,
                                                  .last_ran = now_,
                                                  .last_worked = now_,
                                                  .parent = parent});
  }

  // Returns a letter for each process, in the order of starting: Running, Paused, or paused Launcher.
  std::string decide() {
    std::vector<WatchedProcess*> pointers;
    for (WatchedProcess& process : processes_) pointers.push_back(&process);
    policy_.decide(pointers, kBudget, now_);

    std::string states;
    for (const WatchedProcess& process : processes_) {
      char state = 'R';
      if (process.is_paused) state = 'P';
      if (process.is_paused_launcher) state = 'L';
      states += state;
    }
    return states;
  }

  // Makes memory short, as a crowd of compilers does that has just exited. The shortage lasts as long as the
  // claims do not fit.
  void begin_shortage() {
    for (int i = 0; i < 8; ++i) start(100);
    ASSERT_NE(decide().find('P'), std::string::npos);
    processes_.clear();
  }

  PausingPolicy policy_{kBudget, /*cpus=*/8};
  StepProfile profile_;
  std::deque<WatchedProcess> processes_;
  double now_ = 1000;
};

TEST_F(Pausing, PausesNothingWhileEverythingFits) {
  policy_ = PausingPolicy(kBudget, /*cpus=*/1);
  for (int i = 0; i < 4; ++i) start(100);
  EXPECT_EQ(decide(), "RRRR");
}

TEST_F(Pausing, PausesUnknownProgramsOnlyWhenTheReserveIsTouched) {
  struct Case {
    unsigned cpus;
    int count;
    uint64_t largest_unpaused_mib;
  };
  // The three rules: a fifth stays free; the first process may double; the first process may reach 45%.
  for (const Case& test : {Case{8, 2, 400}, Case{2, 3, 250}, Case{8, 6, 108}, Case{2, 51, 9}}) {
    SCOPED_TRACE(test.count);
    policy_ = PausingPolicy(kBudget, test.cpus);
    processes_.clear();
    for (int i = 0; i < test.count; ++i) start(test.largest_unpaused_mib);
    EXPECT_EQ(decide(), std::string(test.count, 'R'));

    for (WatchedProcess& process : processes_) process.memory += kMiB;
    EXPECT_NE(decide().find('P'), std::string::npos);
  }
}

TEST_F(Pausing, DoesNotPauseSmallCompilersBecauseAnEarlierOneWasLarge) {
  profile_.peaks.add("cc1plus", 600 * kMiB);
  for (int i = 0; i < 4; ++i) start(100);
  EXPECT_EQ(decide(), "RRRR");

  for (WatchedProcess& process : processes_) process.memory += 10 * kMiB;
  EXPECT_EQ(std::ranges::count(decide(), 'P'), 3);  // or else none could reach 600 MiB
}

TEST_F(Pausing, EndsAShortageWhenTheClaimsFitAgain) {
  begin_shortage();
  EXPECT_EQ(decide(), "");
  for (int i = 0; i < 3; ++i) start(220);
  EXPECT_EQ(decide(), "RRR");
}

TEST_F(Pausing, NeverWaitsForADaemon) {
  start(100, "server");
  now_ += 3;
  processes_[0].last_ran = now_;  // the server polls
  start(880, "ld");
  EXPECT_EQ(decide(), "RR");
}

TEST_F(Pausing, ReservesNothingForADaemonThatGrowsSlowly) {
  start(600, "server");
  now_ += 3;
  processes_[0].last_ran = now_;
  processes_[0].last_grew = now_;
  start(300, "ld");
  EXPECT_EQ(decide(), "RR");
}

TEST_F(Pausing, ReservesNothingForAServerWithTheNameOfItsJobs) {
  start(500, "java");
  now_ += 13;
  processes_[0].last_ran = now_;
  processes_[0].last_grew = now_;
  start(330, "java");
  EXPECT_EQ(decide(), "RR");
}

TEST_F(Pausing, WaitsBrieflyForARestingProcessOfTheSameProgram) {
  start(500);
  now_ += 5;
  start(460);
  EXPECT_EQ(decide(), "RP");
  now_ += 21;
  EXPECT_EQ(decide(), "RR");
}

TEST_F(Pausing, LetsTheLargestRunFirstAndLeavesShellsAlone) {
  begin_shortage();
  profile_.peaks.add("cc1plus", 320 * kMiB);
  for (const uint64_t mib : {50, 200, 60, 100}) start(mib);
  start(2, "sh");
  EXPECT_EQ(decide(), "PRPRR");

  processes_[1].memory = 0;  // the largest compiler exits
  EXPECT_EQ(decide(), "PRRRR");
}

TEST_F(Pausing, LetsTheOldestOfTheSmallRunFirst) {
  begin_shortage();
  profile_.peaks.add("cc1plus", 600 * kMiB);
  start(10);
  start(2).first_seen -= 1;
  EXPECT_EQ(decide(), "PR");
}

TEST_F(Pausing, RunsNoMoreThanTheCoresWhenMemoryIsShort) {
  policy_ = PausingPolicy(kBudget, /*cpus=*/2);
  begin_shortage();
  profile_.peaks.add("cc1plus", 160 * kMiB);
  for (const uint64_t mib : {26, 25, 24, 23, 22, 21}) start(mib);
  EXPECT_EQ(decide(), "RRPPPP");
}

TEST_F(Pausing, ObeysTheLimitOfARetryAndPausesOnlyWhatGrows) {
  for (const uint64_t mib : {40, 30, 20}) start(mib);
  EXPECT_EQ(decide(), "RRR");

  profile_.max_running = 2;
  EXPECT_EQ(decide(), "RRR");
  processes_[2].memory += 2 * kMiB;
  EXPECT_EQ(decide(), "RRP");
}

TEST_F(Pausing, ResumesAProcessThatASleepingProcessMayWaitFor) {
  profile_.peaks.add("cc1plus", 900 * kMiB);
  start(400);
  start(100);
  EXPECT_EQ(decide(), "RP");

  now_ += 2;
  EXPECT_EQ(decide(), "RR");  // although the claim of the second process still does not fit
}

TEST_F(Pausing, HoldsTheFirstProcessAtTheLimitNoLongerThanARetryWouldCost) {
  start(600);
  WatchedProcess& linker = start(300, "ld");
  linker.first_seen -= 100;
  linker.last_grew -= 100;
  EXPECT_EQ(decide(), "RR");

  processes_[0].memory += 60 * kMiB;
  EXPECT_EQ(decide(), "PR");

  now_ += 99;
  linker.last_worked = now_;
  EXPECT_EQ(decide(), "PR");  // the working linker will exit eventually

  now_ += 2;
  linker.last_worked = now_;
  EXPECT_EQ(decide(), "RR");
}

TEST_F(Pausing, PausesALauncherUnlessACompilerHasStalled) {
  begin_shortage();
  profile_.peaks.add("cc1plus", 600 * kMiB);
  WatchedProcess& make = start(1, "make");
  for (const uint64_t mib : {100, 40, 39}) start(mib, "cc1plus", &start(0, "g++", &make));
  EXPECT_EQ(decide(), "LRRRPRP");

  processes_[2].last_ran -= 4;
  EXPECT_EQ(decide(), "RRRRPRP");
}

}  // namespace
}  // namespace slipway::sandbox
