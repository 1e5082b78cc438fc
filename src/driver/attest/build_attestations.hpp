#pragma once

// The attestations of a build: its SLSA provenance, and the image's SBOM (software bill of materials).
// If the request asks for neither, this class does no work and changes nothing.

#include <optional>
#include <vector>

#include "driver/build_audit.hpp"
#include "driver/planned_build.hpp"
#include "exporter/exporter.hpp"
#include "git/checkout.hpp"

namespace slipway::driver {

class BuildAttestations {
 public:
  // Call just after planning, which has read the context. The checkout may move on while the steps run.
  BuildAttestations(const BuildRequest& request, Services& services, const Frontend& frontend,
                    PlannedBuild& planned);

  // With provenance, labels the image with the repository and the commit of its context.
  // A label that --label or the build file sets is kept. A label that comes from the base image is replaced.
  void add_source_labels(engine::BuiltStage& built) const;

  // For Exporter::finish().
  std::vector<exporter::Predicate> predicates(const Target& target, const engine::BuiltStage& built,
                                              const BuildAudit& audit,
                                              const exporter::Exporter& exporter) const;

 private:
  std::optional<git::Checkout> find_checkout() const;
  std::optional<std::string> find_build_file_in_checkout() const;
  exporter::Predicate provenance(const Target& target, std::optional<int64_t> source_date) const;
  exporter::Predicate sbom(const engine::BuiltStage& built, const BuildAudit& audit, int64_t time) const;

  const BuildRequest& request_;
  Services& services_;
  const Frontend& frontend_;
  PlannedBuild& planned_;
  int64_t start_time_;
  std::optional<git::Checkout> checkout_;  // set only with provenance
};

}  // namespace slipway::driver
