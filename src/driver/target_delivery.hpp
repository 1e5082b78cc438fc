#pragma once

// Takes one target's files out of the build: slims, exports, audits and pushes the image.

#include "driver/attest/build_attestations.hpp"
#include "driver/build_audit.hpp"
#include "driver/target_result.hpp"

namespace slipway::driver {

class TargetDelivery {
 public:
  // Refuses bad outputs and waivers (accepted audit findings), before any time is spent on steps.
  // `task_suffix` follows the titles of the tasks. The other arguments must outlive this object.
  TargetDelivery(const BuildRequest& request, const Target& target, Services& services,
                 const std::string& task_suffix, TargetResult& result);

  const Target& target() const { return target_; }
  TargetResult& result() { return result_; }
  const BuildAudit& audit() const { return audit_; }
  exporter::Exporter& exporter() { return exporter_; }

  // Starts to compress and upload a step's layer while later steps run.
  void prepare_layer(const store::SnapshotPtr& snapshot);
  // Writes the image to the store and to the outputs, and then audits the image.
  // After a failed audit or smoke test, the user can therefore examine the image.
  void export_and_audit(engine::BuiltStage built, const TargetDefinition& definition,
                        const BuildAttestations& attestations);
  // Does nothing if no output pushes.
  void push();

 private:
  exporter::Options exporter_options() const;
  void slim(engine::BuiltStage& built) const;
  void export_image(const engine::BuiltStage& built, const std::vector<exporter::Predicate>& predicates);

  const Target& target_;
  Services& services_;
  std::string task_suffix_;
  TargetResult& result_;
  LayerMode layers_;
  SlimRequest slim_;
  exporter::Options outputs_;
  BuildAudit audit_;
  exporter::Exporter exporter_;
};

// Throws an input error if the request has --slim-also, although no target is slimmed.
void require_gpus_to_slim_for(const BuildRequest& request, const std::vector<Target>& targets);

// Throws an input error if two of the targets would get the same name, or be written to the same path.
void require_distinct_outputs(const BuildRequest& request, const std::vector<Target>& targets);

}  // namespace slipway::driver
