#pragma once

// Runs this job's copy of a "spread" step: a step that all jobs of a team run at once, and whose compiles the
// jobs divide. docs/nodes.md describes what users see.
//
// A "pass" is one run of the command, with its retries after running out of memory. One pass is the rule. The
// build tools of that pass are "widened" to many parallel jobs (compiles/build_tools.hpp). Two things call
// for more passes, in which the compiles that are done already are hits:
//
//   - A make without parallel jobs holds the step up. Such a Makefile may rely on the order of its rules. So
//     the step starts over with that make widened too, only to fill the compile cache. The files of that pass
//     are dropped, and the next pass leaves the make alone.
//   - A pass with widened tools fails. The widening may be to blame, so the last pass runs the step as
//   written.

#include <atomic>
#include <functional>
#include <optional>
#include <thread>

#include "base/interrupt.hpp"
#include "compiles/build_tools.hpp"
#include "engine/run/run_spec.hpp"
#include "engine/schedule/team_step.hpp"
#include "engine/step.hpp"
#include "team/compile_queue.hpp"

namespace slipway::engine {

class SpreadPass {
 public:
  enum class Kind {
    First,
    FillingCache,
    AfterFilling,
    AsWritten,
  };

  SpreadPass(const StepContext& context, const plan::Run& run, const Digest& key, Kind kind);

  compiles::Widening widening() const;
  bool keeps_files() const { return kind_ != Kind::FillingCache; }
  team::CompileQueue& queue() { return queue_; }
  const StepWork& work() const { return work_; }

  // Stops the command when another job has published the step's result, or when the step should start over.
  const StopSource& stop_source() const { return stop_source_; }
  // Valid once a stop has been requested.
  const std::optional<store::StepResult>& result_of_other_job() const { return result_of_other_job_; }

  void note_widened_tool() { has_widened_tool_ = true; }
  bool has_widened_tool() const { return has_widened_tool_; }

 private:
  void watch(const std::stop_token& stop);
  bool should_stop();

  const StepContext& context_;
  const plan::Run& run_;
  team::Team& team_;
  Digest key_;
  StepWork work_;
  Kind kind_;
  unsigned cores_;
  team::CompileQueue queue_;
  std::atomic<bool> has_widened_tool_ = false;
  std::optional<store::StepResult> result_of_other_job_;
  StopSource stop_source_;
  std::jthread watching_thread_;
};

// Several jobs may share a node and its store. Each gets cache mounts of its own, so that the jobs neither
// wait for a locked mount nor write to one build directory.
RunSpec with_private_cache_mounts(RunSpec spec);

// Calls `run_pass` until the step has a result, or has failed for good.
StepOutput run_in_passes(const StepContext& context, const plan::Run& run, const Digest& key,
                         const events::Tasks::Running& task,
                         const std::function<StepOutput(SpreadPass&)>& run_pass);

}  // namespace slipway::engine
