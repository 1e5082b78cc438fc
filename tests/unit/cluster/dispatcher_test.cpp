#include "cluster/dispatcher.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fake_scheduler.hpp"

namespace slipway::cluster {
namespace {

using enum JobState;
using Lines = std::vector<std::string>;

// Pieces of a job's log. The step is the only step of the stage "a".
const std::string kBegin = R"({"event":"job","node":"n1"})" + std::string("\n");
const std::string kDone = R"({"event":"done"})" + std::string("\n");
const std::string kStepStarts = R"({"event":"started","task":1,"stage":"a","step":1})" + std::string("\n");

std::string step_ends(const std::string& outcome) {
  return R"({"event":"finished","task":1,"seconds":42,"outcome":")" + outcome + "\"}\n";
}

std::string worker_error(Fault fault, const std::string& message) {
  const std::string status = std::to_string(static_cast<int>(fault));
  return R"({"event":"error","status":)" + status + R"(,"message":")" + message + "\"}\n";
}

const std::string kStepDone = kStepStarts + step_ends("done");
const std::string kStepFails = kStepStarts + step_ends("failed") + worker_error(Fault::Step, "exit status 2");

const JobLife kSucceeds{{Running, kBegin}, {Running}, {Running}, {Succeeded, kDone}};
const JobLife kFails{{Failed, kBegin + kStepFails}};

JobLife ends_as(JobState state, const std::string& log = "") { return {{Running, kBegin + log}, {state}}; }

// Writes down what the user would see, and what the store would keep.
class Transcript final : public events::Listener, public StepRecords {
 public:
  Lines lines;
  std::map<std::string, events::CompileStatistics> compiles;  // by the task's title

  long count(const std::string& line) const { return std::ranges::count(lines, line); }

  void started(const events::Task& task) override { titles_[task.id] = task.title; }
  void changed(const events::Task& task) override { compiles[task.title] = task.compiles; }
  void output(int task, std::string_view data) override {
    lines.push_back(titles_[task] + ": " + std::string(trim(data)));
  }
  void finished(int task, events::Outcome outcome) override {
    lines.push_back(titles_[task] + " " + events::outcome_name(outcome));
  }
  void warning(const Warning& warning) override { lines.push_back("warning: " + warning.message); }

  void mark_shown(const plan::Stage& /*stage*/, size_t /*step*/) override {}
  double last_seconds(const plan::Stage& /*stage*/, size_t /*step*/) override { return 0; }
  void save_usage(const plan::Stage& stage, size_t /*step*/, const engine::StepHistory& usage) override {
    lines.push_back("saved " + std::to_string(static_cast<int>(usage.seconds)) + "s for " + stage.name);
  }

 private:
  std::map<int, std::string> titles_;
};

// A build whose jobs run on a FakeScheduler.
struct FakeBuild {
  FakeScheduler scheduler;
  FakeClock clock;
  Transcript transcript;
  events::Tasks tasks{transcript};
  plan::Graph graph{.stages = {{.name = "a", .steps = {{.place = {"Dockerfile", 7}, .title = "RUN make"}}}}};
  std::vector<JobRequest> requests;
  std::optional<Dispatcher> dispatcher;
  std::optional<Error> error;

  void add_job(const std::string& name, std::vector<JobLife> lives, std::vector<size_t> dependencies = {}) {
    scheduler.lives[name] = std::move(lives);
    requests.push_back({.name = name,
                        .stage = name,
                        .log = name,
                        .size = {.cpus = 4, .memory = 256 * kMiB},
                        .dependencies = std::move(dependencies)});
  }

  void add_array(const std::string& name, unsigned nodes, std::vector<JobLife> lives) {
    add_job(name, std::move(lives));
    requests.back().nodes = nodes;
  }

  // Returns "ok", or the message of the error.
  std::string run(OnFailure on_failure = OnFailure::FinishOtherJobs) {
    dispatcher.emplace(scheduler, RelayServices{graph, tasks, transcript, clock}, requests, on_failure);
    try {
      dispatcher->run();
    } catch (const Error& thrown) {
      error = thrown;
      return thrown.what();
    }
    return "ok";
  }
};

TEST(Dispatcher, SubmitsAllJobsAtOnceWithTheirDependencies) {
  FakeBuild build;
  build.add_job("a", {kSucceeds});
  build.add_job("b", {kSucceeds}, {0});
  build.add_job("c", {kSucceeds}, {0, 1});

  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.scheduler.calls, (Lines{"submit a", "submit b after 1", "submit c after 1,2"}));
  EXPECT_EQ(build.transcript.lines.back(), "Fake job for c done");
  EXPECT_FALSE(build.dispatcher->has_active_jobs());
}

TEST(Dispatcher, ShowsTheWorkersStepsButNotItsCacheHits) {
  const std::string cache_hit = kStepStarts + step_ends("cached");
  const std::string output = R"({"event":"output","task":1,"text":"cc x.c"})" + std::string("\n");
  const std::string log = kBegin + "prolog\n" + cache_hit + kStepStarts + output + step_ends("done") + kDone;
  FakeBuild build;
  build.add_job("a", {{{Succeeded, log}}});

  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.transcript.lines,
            (Lines{"Fake job for a: submitted job 1 for 4 cores and 256 MiB", "Fake job for a: running on n1",
                   "Fake job for a: prolog", "RUN make: cc x.c", "saved 42s for a", "RUN make done",
                   "Fake job for a done"}));
}

TEST(Dispatcher, PassesOnTheCompileStatisticsOfAWorkersStep) {
  const std::string step_ends_with_compiles =
      R"({"event":"finished","task":1,"outcome":"done","compiles":{"hits":5,"miss_reasons":{"new":2}}})";
  FakeBuild build;
  build.add_job("a", {{{Succeeded, kBegin + kStepStarts + step_ends_with_compiles + "\n" + kDone}}});

  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.transcript.compiles.at("RUN make").hits, 5U);
  EXPECT_EQ(build.transcript.compiles.at("RUN make").miss_reasons.at("new"), 2U);
}

TEST(Dispatcher, AttachesToTheLiveJobsOfADeadBuild) {
  FakeBuild build;
  build.scheduler.add_existing_job("a", kSucceeds);
  build.scheduler.add_existing_job("b", kFails);
  build.scheduler.add_existing_job("unrelated", {{Running}});
  build.scheduler.logs["b"] = kBegin + kStepFails;
  build.add_job("a", {});
  build.add_job("b", {kSucceeds}, {0});

  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.scheduler.calls, Lines{"submit b after 1"});
  EXPECT_EQ(build.transcript.count("Fake job for a: attached to job 1"), 1);
  EXPECT_EQ(build.transcript.count("Fake job for a: running on n1"), 1);
  EXPECT_EQ(build.transcript.count("RUN make failed"), 0) << "the old log of b must be cleared";
}

TEST(Dispatcher, AFailedStepStopsItsDependantsAndNoOtherJob) {
  FakeBuild build;
  build.add_job("a", {kFails});
  build.add_job("b", {kSucceeds}, {0});
  build.add_job("c", {kSucceeds}, {1});
  build.add_job("d", {kSucceeds});

  ASSERT_EQ(build.run(), "exit status 2");
  EXPECT_EQ(build.error->fault(), Fault::Step);
  EXPECT_EQ(build.error->place().value().line, 7);
  EXPECT_EQ(build.scheduler.calls,
            (Lines{"submit a", "submit b after 1", "submit c after 2", "submit d", "cancel 2", "cancel 3"}));
  EXPECT_EQ(build.transcript.count("Fake job for a interrupted"), 1) << "the step has failed, not the job";
  EXPECT_EQ(build.transcript.count("Fake job for c interrupted"), 1);
  EXPECT_EQ(build.transcript.lines.back(), "Fake job for d done");
}

TEST(Dispatcher, ThrowsTheFirstFailureAndWarnsOfLaterFailures) {
  FakeBuild build;
  build.add_job("a", {ends_as(Failed, worker_error(Fault::Host, "later"))});
  build.add_job("b", {kFails});

  EXPECT_EQ(build.run(), "exit status 2");
  EXPECT_EQ(build.transcript.count("warning: this step failed too: later"), 1);
}

TEST(Dispatcher, FailFastDoesNotWaitForOtherJobs) {
  FakeBuild build;
  build.add_job("a", {kFails});
  build.add_job("b", {{{Running}}});

  EXPECT_EQ(build.run(OnFailure::StopAtOnce), "exit status 2");
  EXPECT_TRUE(build.dispatcher->is_finished());
  EXPECT_TRUE(build.dispatcher->has_active_jobs());
  build.dispatcher->cancel_all();
  EXPECT_EQ(build.scheduler.calls, (Lines{"submit a", "submit b", "cancel a", "cancel b"}));
}

TEST(Dispatcher, SubmitsAnEvictedJobAgainWithItsDependants) {
  FakeBuild build;
  build.add_job("a", {kSucceeds});
  build.add_job("b", {ends_as(Evicted), kSucceeds}, {0});
  build.add_job("c", {kSucceeds, kSucceeds}, {1});

  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.scheduler.calls, (Lines{"submit a", "submit b after 1", "submit c after 2", "cancel 3",
                                          "submit b", "submit c after 4"}));
}

TEST(Dispatcher, RetriesOrFailsByHowEachRunEnded) {
  struct Case {
    const char* name;
    std::vector<JobLife> lives;  // the dispatcher must use all of these submissions
    std::string result = "ok";
    std::string remedy;
    Fault fault = Fault::Host;
  };
  const JobLife evicted = ends_as(Evicted);
  const JobLife killed = ends_as(Evicted, kStepFails);
  const JobLife times_out_later = ends_as(TimedOut, kStepDone);
  const std::vector<Case> cases{
      {"progress resets the count", {evicted, evicted, ends_as(Evicted, kStepDone), evicted, kSucceeds}},
      {"a step that dies of the scheduler's signal has not failed",
       {killed, killed, killed},
       "the job 3 for the stage a ended as STATE, 3 times with no step finished",
       "another queue"},
      {"time limit with progress", {times_out_later, times_out_later, times_out_later, kSucceeds}},
      {"time limit without progress",
       {times_out_later, ends_as(TimedOut, kStepStarts)},
       "the job 2 for the stage a reached its time limit without finishing a step",
       "more time",
       Fault::Step},
      {"out of memory",
       {ends_as(OutOfMemory, kStepDone)},
       "the job 1 for the stage a ran out of memory",
       "more memory",
       Fault::Step},
      {"out of memory in a step", {ends_as(OutOfMemory, kStepFails)}, "exit status 2", "", Fault::Step},
      {"cancelled once", {ends_as(Cancelled), kSucceeds}},
      {"cancelled twice",
       {ends_as(Cancelled, kStepDone), ends_as(Cancelled, kStepDone)},
       "the job 2 for the stage a was cancelled twice",
       "build again"},
      {"no worker started",
       {ends_as(Failed)},
       "the job 1 for the stage a failed, and its log holds no error from a worker",
       "other paths"},
      {"the worker got a signal", {ends_as(Failed, worker_error(Fault::Interrupted, "stopped")), kSucceeds}},
      {"forgotten after success", {ends_as(Forgotten, kDone)}},
      {"forgotten without a result", {ends_as(Forgotten), kSucceeds}},
      {"success with a late log", {ends_as(Succeeded)}},
  };

  for (const Case& test : cases) {
    SCOPED_TRACE(test.name);
    FakeBuild build;
    build.add_job("a", test.lives);

    EXPECT_EQ(build.run(), test.result);
    EXPECT_EQ(build.scheduler.calls.size(), test.lives.size());
    if (!build.error) continue;
    EXPECT_EQ(build.error->fault(), test.fault);
    EXPECT_NE(build.error->remedy().find(test.remedy), std::string::npos) << build.error->remedy();
  }
}

TEST(Dispatcher, WaitsForAHeldOrRequeuedJobAndShowsEachReasonOnce) {
  const JobLife life{{Queued, "", "busy"},    {Queued, "", "busy"},    {Running, kBegin + kStepFails},
                     {Held, "", "release 1"}, {Held, "", "release 1"}, {Queued},
                     {Running, kBegin},       {Succeeded, kDone}};
  FakeBuild build;
  build.add_job("a", {life});

  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.scheduler.calls, Lines{"submit a"});
  EXPECT_EQ(build.transcript.count("Fake job for a: waiting: busy"), 1);
  EXPECT_EQ(build.transcript.count("Fake job for a: waiting: release 1"), 1);
  EXPECT_EQ(build.transcript.count("Fake job for a: running on n1"), 2);
}

TEST(Dispatcher, OutlastsAFailingListWithOneWarningAndFewPolls) {
  FakeBuild build;
  build.scheduler.first_failing_list = 4;
  build.scheduler.last_failing_list = 40;
  build.add_job("a", {kSucceeds});

  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.scheduler.calls, Lines{"submit a"});
  EXPECT_EQ(build.transcript.count("warning: the controller is down; the build keeps waiting for its jobs"),
            1);
  EXPECT_GT(build.clock.now(), 600 * kNanosecondsPerSecond) << "the polls must back off";
}

TEST(Dispatcher, LeavesEarlierJobsActiveIfASubmissionIsRefused) {
  FakeBuild build;
  build.add_job("a", {kSucceeds});
  build.add_job("b", {});

  EXPECT_EQ(build.run(), "refused b");
  EXPECT_FALSE(build.dispatcher->is_finished());
  EXPECT_TRUE(build.dispatcher->has_active_jobs());
}

std::string step_prints(const std::string& line) {
  return R"({"event":"output","task":1,"text":")" + line + "\\n\"}\n";
}

const JobLife kKeepsRunning{{Running, kBegin + kStepStarts + step_prints("one")}};

TEST(JobArray, SucceedsWithItsFirstWorkerAndCancelsTheOthers) {
  FakeBuild build;
  const std::string end = step_prints("two") + step_ends("done") + kDone;
  build.add_array("a", 3, {kKeepsRunning, {kKeepsRunning.front(), {Succeeded, end}}, {{Queued}}});
  build.add_job("b", {kSucceeds}, {0});

  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.scheduler.calls, (Lines{"submit a", "submit b after any end of 1", "cancel 1"}));
  for (const char* line : {"RUN make: one", "RUN make: two", "RUN make done", "saved 42s for a"})
    EXPECT_EQ(build.transcript.count(line), 1) << line;
  EXPECT_EQ(build.transcript.count("RUN make interrupted"), 0);
}

TEST(JobArray, OutlivesWorkersThatAreLostOrWhoseNodeFails) {
  const std::string full_disk = kStepStarts + step_ends("failed") + worker_error(Fault::Host, "full disk");
  JobLife survivor(30, {Running});
  survivor.front().log = kBegin + kStepStarts;
  survivor.push_back({Succeeded, step_ends("done") + kDone});

  FakeBuild build;
  build.add_array("a", 3, {survivor, ends_as(Evicted, kStepFails), ends_as(Failed, full_disk)});
  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.scheduler.calls, Lines{"submit a"});
  EXPECT_EQ(build.transcript.count("RUN make failed"), 0);
  EXPECT_EQ(build.transcript.count("RUN make done"), 1);
}

TEST(JobArray, FailsWithItsFirstFailedStepAndShowsThatWorkersOutput) {
  const std::string failure =
      step_prints("cause") + step_ends("failed") + worker_error(Fault::Step, "exit status 2");
  FakeBuild build;
  build.add_array("a", 2, {kKeepsRunning, {kKeepsRunning.front(), {Failed, failure}}});
  build.add_job("b", {kSucceeds}, {0});

  EXPECT_EQ(build.run(), "exit status 2");
  EXPECT_EQ(build.scheduler.calls,
            (Lines{"submit a", "submit b after any end of 1", "cancel 2", "cancel 1"}));
  EXPECT_EQ(build.transcript.count("RUN make: one\ncause"), 1);
  EXPECT_EQ(build.transcript.count("RUN make failed"), 1);
}

TEST(JobArray, IsSubmittedAgainOnceAllItsWorkersAreLost) {
  FakeBuild build;
  build.add_array("a", 2, {ends_as(Evicted), ends_as(Evicted), kSucceeds, {{Queued}}});
  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.scheduler.calls, (Lines{"submit a", "submit a", "cancel 2"}));
}

TEST(JobArray, IsAttachedToWithTheNodesThatItHas) {
  FakeBuild build;
  build.scheduler.lives["a"] = {{{Queued}}, {{Queued}}, kSucceeds};
  build.scheduler.submit({.name = "a", .nodes = 3});
  build.add_job("a", {});
  EXPECT_EQ(build.run(), "ok");
  EXPECT_EQ(build.scheduler.calls, (Lines{"submit a", "cancel 1"}));
}

}  // namespace
}  // namespace slipway::cluster
