// Carries out `slipway build`: plans the Dockerfile or stack (a TOML description of an image), runs the
// steps, and then exports, audits, tests and pushes the image.

#include "driver/build.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "cluster/run_on_slurm.hpp"
#include "driver/attest/build_attestations.hpp"
#include "driver/build_audit.hpp"
#include "driver/host_options.hpp"
#include "driver/package_owners.hpp"
#include "driver/planned_build.hpp"
#include "driver/repair.hpp"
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

class Pipeline {
 public:
  Pipeline(const BuildRequest& request, Frontend& frontend, Services& services)
      : request_(request),
        frontend_(frontend),
        services_(services),
        layers_(request.layers.value_or(frontend.target().layers)),
        plan_options_(request.plan) {}

  // May be called again after a repair of the store, the local directory of images and cached steps.
  exporter::Result run() {
    // These two constructors refuse bad outputs and waivers (accepted audit findings), before any time is
    // spent on steps.
    const BuildAudit audit(request_, frontend_.target(), layers_, services_);
    exporter::Exporter exporter(services_.store, exporter_options());

    // Load the Dockerfile, or generate a Dockerfile from the stack.
    // Plan the image and its smoke tests as one graph.
    PlannedBuild planned(services_, frontend_, plan_options_, SmokeTests::Include, engine::DryRun::No);
    if (const std::optional<int64_t> epoch = planned.source_date_epoch())
      exporter.set_source_date_epoch(*epoch);

    // With --resume, the user hears why nothing was resumed, even if a step fails.
    engine::ResumeReport& resume_report = planned.engine().resume_report;
    resume_report.begin();
    try {
      exporter::Result exported = build_and_export(planned, audit, exporter);
      resume_report.finish();
      return exported;
    } catch (const Error& error) {
      if (error.fault() == Fault::Step) resume_report.finish();
      throw;
    }
  }

 private:
  exporter::Result build_and_export(PlannedBuild& planned, const BuildAudit& audit,
                                    exporter::Exporter& exporter) {
    const BuildAttestations attestations(request_, services_, frontend_, planned);
    std::optional<engine::Builder> builder(std::in_place, planned.engine(), planned.graph());

    run_preflight(planned, builder);
    if (const std::optional<size_t> packages = planned.packages_target()) {
      const auto repeat = request_.preflight_only ? BuildAudit::Repeat::Yes : BuildAudit::Repeat::No;
      audit.warn_of_missing_code(builder->build(*packages, {}), repeat);
    }
    if (request_.preflight_only) return {};

    // Run the steps. The exporter compresses each layer while later steps run.
    const auto start_layer = [&](const store::SnapshotPtr& snapshot) { exporter.prepare(snapshot); };
    engine::BuiltStage built = build_target(planned, *builder, planned.target(), start_layer);

    // A built wheel may need packages that the lock lacks. Lock those, and run the steps that change.
    for (int relocks = 0; relocks < kMostRelocks; ++relocks) {
      if (!frontend_.needs_relock(services_.store, *built.snapshot)) break;
      allow_cached_steps();
      planned.replan(plan_options_);
      builder.emplace(planned.engine(), planned.graph());
      built = build_target(planned, *builder, planned.target(), start_layer);
    }

    // Write the image to the store and to the outputs.
    // After a failed audit or smoke test, the user can then examine the image.
    planned.engine().trash.wait_if_disk_is_low();
    attestations.add_source_labels(built);
    exporter::Result exported =
        export_image(exporter, built, attestations.predicates(planned.target(), built, audit, exporter));

    // Push only an image that has passed its audit and its smoke tests.
    audit.run(planned.definition(), built, exported.image, exporter.uploads_early());
    if (const std::optional<size_t> tests = planned.test_target()) {
      build_target(planned, *builder, *tests, {});
    }
    if (exporter.pushes()) push_image(exporter);
    return exported;
  }

  // Does all the work that needs no compile, and locks the packages that this work reveals.
  void run_preflight(PlannedBuild& planned, std::optional<engine::Builder>& builder) {
    if (request_.preflight_only && !planned.preflight_target()) {
      throw Error(Fault::Input, "--preflight applies only to the images, wheels and components of a stack")
          .remedy("for a Dockerfile, slipway check finds mistakes without building");
    }

    for (int relocks = 0; planned.preflight_target() && relocks <= kMostRelocks; ++relocks) {
      engine::BuiltStage built;
      try {
        built = build_target(planned, *builder, *planned.preflight_target(), {});
      } catch (const Error& error) {
        if (error.fault() == Fault::Interrupted || builder->failures().size() < 2) throw;
        throw summary_of(builder->failures());
      }
      if (!frontend_.needs_relock_before_compiles(services_, *built.snapshot)) return;
      planned.replan(plan_options_);
      builder.emplace(planned.engine(), planned.graph());
    }
  }

  exporter::Options exporter_options() const {
    exporter::Options options = request_.outputs;
    options.registries = &services_.registries;
    if (layers_ == LayerMode::ByPackage) {
      store::Store& store = services_.store;
      options.layering.read_package_owners = [&store](const image::NodePtr& tree) {
        return package_owners(store, tree);
      };
    }
    return options;
  }

  engine::BuiltStage build_target(PlannedBuild& planned, engine::Builder& builder, size_t target,
                                  const engine::Builder::SnapshotListener& on_snapshot) const {
    // Workers on other nodes build the expensive stages into a cache that all nodes share, where the local
    // builder then finds the results.
    if (request_.executor == Executor::Slurm) {
      cluster::run_on_slurm(planned.engine(), planned.graph(), target, planned.spec(),
                            workers_cache(request_), flags_for_workers(request_));
    }
    engine::require_containers_if_needed(planned.engine(), planned.graph(), target);
    return builder.build(target, on_snapshot);
  }

  // --no-cache has had its effect once the steps have run.
  // After a relock, hours of compiles must not run again.
  void allow_cached_steps() {
    plan_options_.no_cache = false;
    plan_options_.no_cache_stages.clear();
  }

  exporter::Result export_image(exporter::Exporter& exporter, const engine::BuiltStage& built,
                                const std::vector<exporter::Predicate>& predicates) const {
    events::Tasks::Running task =
        services_.tasks.start({.kind = events::TaskKind::Export, .title = "export"});
    exporter::Result result =
        exporter.finish(built.snapshot, built.config, built.history_of_step, predicates);
    services_.store.index().sync();
    if (result.image) task.print("manifest " + result.image->manifest.digest.str() + "\n");
    if (result.index) task.print("index " + result.index->descriptor.digest.str() + "\n");
    for (const image::Reference& name : result.names) task.print("name " + name.familiar() + "\n");
    task.succeed();
    return result;
  }

  void push_image(exporter::Exporter& exporter) const {
    services_.tasks.perform("push", [&](const events::Tasks::Running& task) {
      exporter.push([&](const std::string& line) { task.print(line); });
    });
  }

  const BuildRequest& request_;
  Frontend& frontend_;
  Services& services_;
  LayerMode layers_;
  plan::Options plan_options_;
};

}  // namespace

exporter::Result build(const BuildRequest& request, Journal& journal) {
  const std::unique_ptr<Frontend> frontend = make_frontend(request, engine::DryRun::No);
  Services services(request, engine::DryRun::No, journal);
  journal.open(services.store, request);

  Pipeline pipeline(request, *frontend, services);
  exporter::Result result;
  retry_after_repair(services, [&] { result = pipeline.run(); });
  return result;
}

}  // namespace slipway::driver
