// Slims, exports, audits and pushes the image of one target.

#include "driver/target_delivery.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "driver/package_owners.hpp"
#include "driver/slim/slim.hpp"

namespace slipway::driver {
namespace {

exporter::Options outputs_for(const BuildRequest& request, const Target& target) {
  if (request.outputs_of_target) return request.outputs_of_target(target.stage);
  return request.outputs;
}

// The GPUs of --slim take the place of the stack's. The patterns of --slim-also add to the stack's.
SlimRequest slim_request_for(const BuildRequest& request, const Target& target) {
  SlimRequest slim = target.slim;
  if (!request.slim.gpus.empty()) slim.gpus = request.slim.gpus;
  slim.also.insert(slim.also.end(), request.slim.also.begin(), request.slim.also.end());
  return slim;
}

// Describes each name and each path that the outputs would overwrite.
std::set<std::string> claims_of(const exporter::Options& options) {
  std::set<std::string> claims;
  const auto claim_names = [&](const std::vector<image::Reference>& names) {
    for (const image::Reference& name : names) claims.insert("get the name " + name.familiar());
  };

  claim_names(options.tags);
  for (const exporter::Output& output : options.outputs) {
    // A layout's names stay inside the layout.
    if (!output.by_digest && !output.is_layout()) claim_names(output.names);
    if (!output.dest.empty())
      claims.insert("be written to " + quote(output.dest.lexically_normal().string()));
  }
  return claims;
}

}  // namespace

void require_gpus_to_slim_for(const BuildRequest& request, const std::vector<Target>& targets) {
  const auto is_slimmed = [&](const Target& target) {
    return !slim_request_for(request, target).gpus.empty();
  };
  if (request.slim.also.empty() || std::ranges::any_of(targets, is_slimmed)) return;
  throw Error(Fault::Input, "--slim-also has no effect without --slim")
      .remedy("add --slim GPUS, or slim = true to a stack's [image]");
}

void require_distinct_outputs(const BuildRequest& request, const std::vector<Target>& targets) {
  std::map<std::string, std::string> target_of_claim;
  for (const Target& target : targets) {
    for (const std::string& claim : claims_of(outputs_for(request, target))) {
      const auto [earlier, is_new] = target_of_claim.emplace(claim, target.stage);
      if (is_new) continue;
      throw Error(Fault::Input, fmt::format("{} and {} would both {}", earlier->second, target.stage, claim))
          .remedy("write {target} where the target's name should go, as in -t app:{target}");
    }
  }
}

TargetDelivery::TargetDelivery(const BuildRequest& request, const Target& target, Services& services,
                               const std::string& task_suffix, TargetResult& result)
    : target_(target),
      services_(services),
      task_suffix_(task_suffix),
      result_(result),
      layers_(request.layers.value_or(target.layers)),
      slim_(slim_request_for(request, target)),
      outputs_(outputs_for(request, target)),
      audit_(request, target, layers_, services, task_suffix),
      exporter_(services.store, exporter_options()) {}

exporter::Options TargetDelivery::exporter_options() const {
  exporter::Options options = outputs_;
  options.registries = &services_.registries;
  if (layers_ == LayerMode::ByPackage) {
    store::Store& store = services_.store;
    options.layering.read_package_owners = [&store](const image::NodePtr& tree) {
      return package_owners(store, tree);
    };
  }
  return options;
}

void TargetDelivery::prepare_layer(const store::SnapshotPtr& snapshot) {
  // The layers of a slimmed image are known only after the last step.
  if (slim_.gpus.empty()) exporter_.prepare(snapshot);
}

void TargetDelivery::slim(engine::BuiltStage& built) const {
  if (slim_.gpus.empty()) return;
  services_.tasks.perform("slim" + task_suffix_, [&](const events::Tasks::Running& task) {
    SlimReport report;
    if (slim_snapshot(services_.store, slim_, built.snapshot, built.config, report)) {
      built.history_of_step.push_back(built.config.history.size() - 1);
    }
    task.print(report.summary);
    for (const Warning& warning : report.warnings) services_.tasks.warn(warning);
  });
}

void TargetDelivery::export_and_audit(engine::BuiltStage built, const TargetDefinition& definition,
                                      const BuildAttestations& attestations) {
  slim(built);
  attestations.add_source_labels(built);
  export_image(built, attestations.predicates(target_, built, audit_, exporter_));
  audit_.run(definition, built, result_, exporter_.uploads_early());
}

void TargetDelivery::export_image(const engine::BuiltStage& built,
                                  const std::vector<exporter::Predicate>& predicates) {
  events::Tasks::Running task =
      services_.tasks.start({.kind = events::TaskKind::Export, .title = "export" + task_suffix_});
  result_.exported = exporter_.finish(built.snapshot, built.config, built.history_of_step, predicates);
  services_.store.persist();
  for (const exporter::Output& output : outputs_.outputs) {
    if (!output.dest.empty()) result_.written.push_back(output.dest);
  }

  const exporter::Result& exported = result_.exported;
  if (exported.image) task.print("manifest " + exported.image->manifest.digest.str() + "\n");
  if (exported.index) task.print("index " + exported.index->descriptor.digest.str() + "\n");
  for (const image::Reference& name : exported.names) task.print("name " + name.familiar() + "\n");
  task.succeed();
}

void TargetDelivery::push() {
  if (!exporter_.pushes()) return;
  services_.tasks.perform("push" + task_suffix_, [&](const events::Tasks::Running& task) {
    exporter_.push([&](const std::string& line) { task.print(line); });
  });
  result_.is_pushed = true;
}

}  // namespace slipway::driver
