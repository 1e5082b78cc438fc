// Tests of choose_jobs() and estimate(), which both read a graph and its forecast.

#include "cluster/jobs.hpp"

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cluster/estimate.hpp"

namespace slipway::cluster {
namespace {

// A stage with one RUN step, which mounts the stages in `needs`.
struct TestStage {
  double seconds = 0;  // 0 means no record
  std::vector<size_t> needs;
  double cpu_seconds = 0;
  uint64_t peak_memory = 0;
  uint64_t memory_hint = 0;
  bool is_cached = false;
  bool is_edited = false;
};

struct TestGraph {
  plan::Graph graph;
  Forecast forecast;
};

TestGraph make_test_graph(const std::vector<TestStage>& stages) {
  TestGraph result;
  for (const TestStage& stage : stages) {
    plan::Run run{.job_memory = stage.memory_hint};
    for (const size_t needed : stage.needs) {
      const plan::Source source{.kind = plan::Source::Kind::Stage, .stage = needed};
      run.mounts.push_back({.what = plan::BindMount{.from = source}});
    }
    result.graph.stages.push_back({.steps = {{.action = run}}});

    engine::StepForecast step{.last = {.seconds = stage.seconds,
                                       .cpu_seconds = stage.cpu_seconds,
                                       .peak_memory = stage.peak_memory,
                                       .is_of_same_instruction = !stage.is_edited}};
    if (stage.is_cached) step.status = engine::StepForecast::Status::Cached;
    result.forecast.push_back({step});
  }
  return result;
}

constexpr JobSize kLargestJob{.cpus = 32, .memory = 64 * kGiB};

std::vector<Job> jobs_for(const std::vector<TestStage>& stages, double min_seconds = 60) {
  const TestGraph input = make_test_graph(stages);
  return choose_jobs(input.graph, input.forecast, min_seconds, kLargestJob);
}

// Such as "0 2<0", for the jobs of the stages 0 and 2, where 2 waits for 0.
std::string summary_of(const std::vector<Job>& jobs) {
  std::vector<std::string> words;
  for (const Job& job : jobs) {
    std::string word = std::to_string(job.stage);
    for (const size_t stage : job.after) word += "<" + std::to_string(stage);
    words.push_back(word);
  }
  return join(words, " ");
}

TEST(ChooseJobs, GivesJobsToHeavyStagesAndToSharedLightStages) {
  struct Case {
    const char* name;
    std::vector<TestStage> stages;
    std::string jobs;
  };
  const std::vector<Case> cases{
      {"by recorded time", {{59}, {60}}, "1"},
      {"cached", {{.seconds = 600, .is_cached = true}}, ""},
      {"no record", {{0}}, "0"},
      {"edited since the record", {{.seconds = 1, .is_edited = true}}, "0"},
      {"only hinted steps compile", {{0}, {.seconds = 1, .memory_hint = kGiB}}, "1"},
      {"a dependency through a light stage", {{100}, {1, {0}}, {100, {1}}}, "0 2<0"},
      {"a shared light stage", {{1}, {100, {0}}, {100, {0}}}, "0 1<0 2<0"},
      {"a shared cached stage", {{.is_cached = true}, {100, {0}}, {100, {0}}}, "1 2"},
      {"a light stage that the submitter builds", {{100}, {100}, {1, {0, 1}}}, "0 1"},
  };
  for (const Case& test : cases) EXPECT_EQ(summary_of(jobs_for(test.stages)), test.jobs) << test.name;

  EXPECT_EQ(summary_of(jobs_for({{1}, {1, {0}}}, /*min_seconds=*/0)), "0 1<0");
}

TEST(ChooseJobs, SizesAJobByHintsAndRecords) {
  struct Case {
    const char* name;
    std::vector<TestStage> stages;
    unsigned cpus;
    uint64_t memory;
  };
  const uint64_t worker = 512 * kMiB;
  const std::vector<Case> cases{
      {"no record", {{0}}, 8, 16 * kGiB + worker},
      {"a record", {{.seconds = 100, .cpu_seconds = 260, .peak_memory = 4 * kGiB}}, 6, 6 * kGiB + worker},
      {"an idle step", {{100}}, 1, worker},
      {"too large", {{.seconds = 100, .cpu_seconds = 9000, .peak_memory = 60 * kGiB}}, 32, 64 * kGiB},
      {"a small hint", {{.memory_hint = kGiB}}, 32, 32 * kGiB + worker},
      {"a large hint", {{.memory_hint = 10 * kGiB}}, 6, 60 * kGiB + worker},
      {"a hint beyond the node", {{.memory_hint = 100 * kGiB}}, 1, 64 * kGiB},
      {"a light stage inside the job",
       {{.seconds = 1, .peak_memory = 2 * kGiB}, {.seconds = 100, .needs = {0}, .cpu_seconds = 100}},
       2,
       3 * kGiB + worker},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(test.name);
    const std::vector<Job> jobs = jobs_for(test.stages);
    ASSERT_EQ(jobs.size(), 1U);
    EXPECT_EQ(jobs[0].size.cpus, test.cpus);
    EXPECT_EQ(jobs[0].size.memory, test.memory);
  }
}

TEST(Estimate, SchedulesTheLongestChainFirst) {
  // The longest chain is 2, 3, 4, 6. Stage 3 has no record, and stage 5 is cached.
  const TestGraph input = make_test_graph(
      {{30}, {20}, {10}, {0, {2}}, {40, {3}}, {.seconds = 500, .is_cached = true}, {5, {0, 1, 4, 5}}});

  EXPECT_EQ(estimate(input.graph, input.forecast, 1).seconds, 105);
  EXPECT_EQ(estimate(input.graph, input.forecast, 2).seconds, 55);

  const Estimate unlimited = estimate(input.graph, input.forecast, 1000);
  const std::vector<std::pair<size_t, double>> critical_path{{2, 10}, {4, 40}, {6, 5}};
  EXPECT_EQ(unlimited.seconds, 55);
  EXPECT_EQ(unlimited.critical_path, critical_path);
  EXPECT_EQ(unlimited.unknown_steps, 1U);
}

}  // namespace
}  // namespace slipway::cluster
