#include "engine/schedule/stage_scheduler.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cerrno>
#include <latch>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace slipway::engine {
namespace {

plan::Source stage_source(size_t stage) { return {.kind = plan::Source::Kind::Stage, .stage = stage}; }

std::set<size_t> all_stages_of(const plan::Graph& graph) {
  std::set<size_t> stages;
  for (size_t stage = 0; stage < graph.stages.size(); ++stage) stages.insert(stage);
  return stages;
}

TEST(StageScheduler, AChainRunsInOrderOnTheCallingThread) {
  plan::Graph graph{.stages = std::vector<plan::Stage>(2000)};
  for (size_t stage = 1; stage < graph.stages.size(); ++stage)
    graph.stages[stage].base = stage_source(stage - 1);

  const std::thread::id caller = std::this_thread::get_id();
  size_t next_stage = 0;
  StageScheduler(graph).run(all_stages_of(graph), 100, [&](const StageScheduler::Work& work) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_EQ(work.stage, next_stage++);
    return true;
  });
  EXPECT_EQ(next_stage, graph.stages.size());
}

TEST(StageScheduler, IndependentStagesRunAtOnce) {
  const plan::Graph graph{.stages = std::vector<plan::Stage>(8)};
  std::latch all_have_started(8);
  StageScheduler(graph).run(all_stages_of(graph), 8, [&](const StageScheduler::Work&) {
    all_have_started.arrive_and_wait();
    return true;
  });
  EXPECT_TRUE(all_have_started.try_wait());
}

TEST(StageScheduler, RandomGraphsKeepTheirOrderAndTheLimitAndStopOnlyWhatNeedsAFailure) {
  std::mt19937 random(1);
  for (size_t round = 0; round < 200; ++round) {
    // Each stage but the first copies from an earlier stage.
    plan::Graph graph{.stages = std::vector<plan::Stage>(20)};
    const size_t failing = random() % graph.stages.size();
    std::vector<size_t> input_of(graph.stages.size());
    std::set<size_t> expected;
    for (size_t stage = 0; stage < graph.stages.size(); ++stage) {
      plan::Copy copy{.inputs = {plan::PathInput{"/"}}};
      if (stage > 0) {
        input_of[stage] = random() % stage;
        copy.from = stage_source(input_of[stage]);
      }
      graph.stages[stage].steps.push_back({.action = copy});
      if (stage != failing && (stage == 0 || expected.contains(input_of[stage]))) expected.insert(stage);
    }

    const size_t limit = 1 + round % 4;
    std::atomic<size_t> running = 0;
    std::mutex mutex;
    std::set<size_t> built;
    StageScheduler(graph).run(all_stages_of(graph), limit, [&](const StageScheduler::Work& work) {
      EXPECT_LE(++running, limit);
      const std::lock_guard lock(mutex);
      --running;
      if (!work.step) return true;
      EXPECT_TRUE(work.stage == 0 || built.contains(input_of[work.stage]));
      return work.stage != failing && built.insert(work.stage).second;
    });
    EXPECT_EQ(built, expected) << "round " << round;
  }
}

TEST(StageScheduler, AThreadThatCannotStartGetsACauseAndAHint) {
  const Error error = to_error(std::system_error(EAGAIN, std::generic_category()));
  EXPECT_TRUE(std::string(error.what()).starts_with("cannot start a thread"));
  EXPECT_NE(error.remedy().find("ulimit -v"), std::string::npos);
}

}  // namespace
}  // namespace slipway::engine
