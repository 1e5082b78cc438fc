// The passes of a build: plan, preflight, run the steps, export, audit, test and push.
// Each pass handles all the targets that have not failed so far.

#include "driver/pipeline.hpp"

#include <fmt/core.h>

#include <list>

#include "base/text.hpp"
#include "cluster/run_on_slurm.hpp"
#include "driver/host_options.hpp"
#include "driver/target_delivery.hpp"
#include "engine/schedule/builder.hpp"
#include "engine/schedule/forecast.hpp"

namespace slipway::driver {
namespace {

// A "relock" updates a stack's lock file during the build, to add packages that a built wheel requires. A
// relock may add a package that has no wheel. That package's built wheel may then need further packages.
constexpr int kMostRelocks = 5;

// The first failure, followed by a line for each other failure. Those have been shown in full when they
// happened.
Error summary_of(const std::vector<Error>& failures) {
  const Error& first = failures.front();
  std::string cause = fmt::format("{}\nthe preflight has found {} faults in all; the others are",
                                  first.what(), failures.size());
  for (size_t i = 1; i < failures.size(); ++i) {
    const SourceLocation place = failures[i].place().value_or(SourceLocation());
    cause +=
        fmt::format("\n{}:{}: {}", place.file, place.line, replace_all(failures[i].what(), "\n", "\n  "));
  }
  Error summary = Error(first.fault(), cause).remedy(first.remedy()).kind(first.kind());
  if (first.place()) summary.locate(*first.place());
  return summary;
}

// Selects one of a target's stages, such as &PlannedTarget::tests.
using StageOfTarget = std::optional<size_t> PlannedTarget::*;

class Pipeline {
 public:
  Pipeline(const BuildRequest& request, Frontend& frontend, const BuildSetting& setting, PipelineTurns& turns)
      : request_(request),
        frontend_(frontend),
        setting_(setting),
        services_(setting.services),
        turns_(turns),
        plan_options_(request.plan),
        results_(frontend.targets().size()) {}

  std::vector<TargetResult> run() {
    prepare_deliveries();

    // Load the Dockerfile, or generate a Dockerfile from the stack.
    // Plan the images and their smoke tests as one graph.
    plan();
    if (const std::optional<int64_t> epoch = planned_->source_date_epoch()) {
      for (TargetDelivery& target : targets_) target.exporter().set_source_date_epoch(*epoch);
    }
    const BuildAttestations attestations(request_, services_, frontend_, *planned_);
    planned_->engine().resume_report.begin();

    run_preflights();
    if (!request_.preflight_only) {
      build_images();

      setting_.host.trash.wait_if_disk_is_low();
      for_each_sound_target([&](TargetDelivery& target) {
        target.export_and_audit(built(target, &PlannedTarget::image), plan_of(target).definition,
                                attestations);
      });

      // Push only an image that has passed its audit and its smoke tests.
      build_stages(&PlannedTarget::tests);
      for_each_sound_target([&](TargetDelivery& target) {
        target.result().has_passed_tests = plan_of(target).tests.has_value();
        target.push();
      });
    }

    // With --resume, the user hears why nothing was resumed, even if a step fails.
    const auto has_reached_its_steps = [](const TargetResult& result) {
      return !result.failure || result.failure->fault() == Fault::Step;
    };
    if (std::ranges::any_of(results_, has_reached_its_steps)) planned_->engine().resume_report.finish();
    return results_;
  }

 private:
  void prepare_deliveries() {
    const std::vector<Target>& targets = frontend_.targets();
    require_distinct_outputs(request_, targets);
    require_gpus_to_slim_for(request_, targets);
    const bool shows_names = targets.size() > 1 || !setting_.options.stage_prefix.empty();
    for (size_t i = 0; i < targets.size(); ++i) {
      TargetResult& result = results_[i];
      result.name = setting_.name.empty() ? targets[i].stage : setting_.name;
      targets_.emplace_back(request_, targets[i], services_, shows_names ? " " + result.name : "", result);
    }
  }

  // Is called again after a relock.
  void plan() {
    const std::lock_guard turn(turns_.planning);
    if (planned_) {
      planned_->replan(plan_options_);
    } else {
      planned_.emplace(setting_, frontend_, plan_options_, SmokeTests::Include, engine::DryRun::No);
    }
    builder_.emplace(planned_->engine(), planned_->graph());

    for (TargetDelivery& target : targets_) {
      const std::optional<Error>& failure = plan_of(target).definition.failure;
      if (!failure || target.result().failure) continue;
      services_.tasks.warn(warning_of_failed_target(target.result().name, *failure));
      fail(target, *failure);
    }
    services_.store.blob_retention().expect_exports(exported_base_layers());
  }

  // The diff ids of the base layers of all images that the build writes.
  std::vector<Digest> exported_base_layers() {
    std::vector<Digest> diff_ids;
    for (TargetDelivery& target : targets_) {
      const std::optional<size_t> stage = plan_of(target).image;
      if (!stage || !target.exporter().writes_image()) continue;
      const std::vector<Digest>& base_layers = planned_->graph().stages[*stage].config.diff_ids;
      diff_ids.insert(diff_ids.end(), base_layers.begin(), base_layers.end());
    }
    return diff_ids;
  }

  // Does all the work that needs no compile, and locks the packages that this work reveals.
  void run_preflights() {
    for (const TargetDelivery& target : targets_) {
      const PlannedTarget& planned = plan_of(target);
      if (!request_.preflight_only || planned.preflight || planned.definition.failure) continue;
      throw Error(Fault::Input, "--preflight applies only to the images, wheels and components of a stack")
          .remedy("for a Dockerfile, slipway check finds mistakes without building");
    }

    for (int relocks = 0; relocks <= kMostRelocks; ++relocks) {
      build_stages(&PlannedTarget::preflight);
      bool needs_relock = false;
      for_each_sound_target([&](TargetDelivery& target) {
        if (!plan_of(target).preflight) return;
        const store::SnapshotPtr preflight = built(target, &PlannedTarget::preflight).snapshot;
        needs_relock |= frontend_.needs_relock_before_compiles(target.target(), services_, *preflight);
      });
      if (!needs_relock) break;
      plan();
    }

    const auto repeat = request_.preflight_only ? BuildAudit::Repeat::Yes : BuildAudit::Repeat::No;
    for_each_sound_target([&](TargetDelivery& target) {
      const std::optional<size_t> packages = plan_of(target).packages;
      if (packages) target.audit().warn_of_missing_code(builder_->build(*packages), repeat);
    });
  }

  // A built wheel may need packages that the lock lacks. Locks those, and runs the steps that change.
  void build_images() {
    build_stages(&PlannedTarget::image);
    for (int relocks = 0; relocks < kMostRelocks; ++relocks) {
      bool needs_relock = false;
      for_each_sound_target([&](TargetDelivery& target) {
        const store::SnapshotPtr image = built(target, &PlannedTarget::image).snapshot;
        needs_relock |= frontend_.needs_relock(target.target(), services_.store, *image);
      });
      if (!needs_relock) return;

      // --no-cache has had its effect. Hours of compiles must not run again.
      plan_options_.no_cache = false;
      plan_options_.no_cache_stages.clear();
      plan();
      build_stages(&PlannedTarget::image);
    }
  }

  // Builds that stage of every sound target that has such a stage, all in parallel.
  void build_stages(StageOfTarget which) {
    if (request_.executor == Executor::Slurm) run_cluster_jobs(which);

    std::vector<engine::Builder::Goal> goals;
    for_each_sound_target([&](TargetDelivery& target) {
      const std::optional<size_t> stage = plan_of(target).*which;
      if (!stage) return;
      engine::require_containers_if_needed(planned_->engine(), planned_->graph(), *stage);
      goals.push_back({.target = *stage});
      // The exporter compresses each layer while later steps run.
      if (which != &PlannedTarget::image) return;
      goals.back().on_snapshot = [&target](const auto& snapshot) { target.prepare_layer(snapshot); };
    });
    if (goals.empty()) return;
    builder_->build_all(goals);

    for (TargetDelivery& target : targets_) {
      const std::optional<size_t> stage = plan_of(target).*which;
      if (target.result().failure || !stage) continue;
      attempt(target, [&] {
        const std::vector<Error> failures = builder_->failures_of(*stage);
        if (which == &PlannedTarget::preflight && failures.size() > 1) throw summary_of(failures);
        builder_->result_of(*stage);
      });
    }
  }

  // Workers on other nodes build the expensive stages into a cache that all nodes share, where the local
  // builder then finds the results.
  void run_cluster_jobs(StageOfTarget which) {
    const std::lock_guard turn(turns_.cluster);
    const plan::Graph& graph = planned_->graph();
    std::vector<size_t> stages;
    for_each_sound_target([&](TargetDelivery& target) {
      if (const std::optional<size_t> stage = plan_of(target).*which) stages.push_back(*stage);
    });
    if (stages.empty()) return;

    const std::vector<cluster::JobFailure> failures =
        cluster::run_on_slurm(planned_->engine(), graph, stages, planned_->spec(), workers_cache(request_),
                              flags_for_workers(request_));
    for (const cluster::JobFailure& failure : failures) {
      for (TargetDelivery& target : targets_) {
        const std::optional<size_t> goal = plan_of(target).*which;
        if (target.result().failure || !goal) continue;
        const auto has_failed = [&](size_t stage) { return graph.stages[stage].name == failure.stage; };
        if (std::ranges::any_of(plan::stages_for_target(graph, *goal), has_failed))
          fail(target, failure.error);
      }
    }
  }

  // An error from `work` fails that target alone.
  void for_each_sound_target(const std::function<void(TargetDelivery&)>& work) {
    for (TargetDelivery& target : targets_) {
      if (target.result().failure) continue;
      if (setting_.host.stop_source.stop_requested()) {
        fail(target, Error(Fault::Interrupted, "stopped by --fail-fast"));
      } else {
        attempt(target, [&] { work(target); });
      }
    }
  }

  void attempt(TargetDelivery& target, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& exception) {
      if (interrupted()) throw;
      fail(target, to_error(exception));
    }
  }

  void fail(TargetDelivery& target, const Error& error) {
    target.result().failure = error;
    if (request_.fail_fast) setting_.host.stop_source.request_stop();
  }

  const PlannedTarget& plan_of(const TargetDelivery& target) const {
    return planned_->planned(target.target());
  }

  engine::BuiltStage built(const TargetDelivery& target, StageOfTarget which) const {
    return builder_->result_of((plan_of(target).*which).value());
  }

  const BuildRequest& request_;
  Frontend& frontend_;
  const BuildSetting& setting_;
  Services& services_;
  PipelineTurns& turns_;
  plan::Options plan_options_;
  std::vector<TargetResult> results_;
  std::list<TargetDelivery> targets_;  // refers to results_
  std::optional<PlannedBuild> planned_;
  std::optional<engine::Builder> builder_;
};

}  // namespace

std::vector<TargetResult> run_pipeline(const BuildRequest& request, Frontend& frontend,
                                       const BuildSetting& setting, PipelineTurns& turns) {
  return Pipeline(request, frontend, setting, turns).run();
}

}  // namespace slipway::driver
