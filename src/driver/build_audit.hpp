#pragma once

// The audit at the end of a build, which checks the image for missing GPU code, linking problems, wasted
// space and credentials.

#include "audit/inventory.hpp"
#include "audit/waivers.hpp"
#include "driver/frontend.hpp"
#include "driver/target_result.hpp"
#include "engine/schedule/builder.hpp"

namespace slipway::driver {

// An image from a stack (a TOML description of an image) is audited by default.
// An image from a Dockerfile is audited only with --audit.
class BuildAudit {
 public:
  // Reads the file of waivers (findings that the user accepts), so that a malformed file is refused before
  // any step runs. `task_suffix` follows the titles of the audit's tasks.
  BuildAudit(const BuildRequest& request, const Target& target, LayerMode layers, Services& services,
             std::string task_suffix);

  // Reports the findings that are warnings. Throws one Error with Fault::Step for all findings that are
  // errors. `has_uploaded_layers` makes the error mention that layers may already be in the registry.
  // Reads `result.exported`, and sets `result.audit`.
  void run(const TargetDefinition& definition, const engine::BuiltStage& built, TargetResult& result,
           bool has_uploaded_layers) const;

  // Whether files that an earlier build has examined are examined again.
  enum class Repeat { No, Yes };
  // For the stage of a preflight that has the image's packages, but none of the compiled components.
  // Those components may yet replace a package or leave it unused, so no finding is an error.
  void warn_of_missing_code(const engine::BuiltStage& packages, Repeat repeat) const;

  // The facts about the image's files that the audit and the SBOM start from.
  audit::Inventory take_inventory(const engine::BuiltStage& built,
                                  const std::optional<image::Image>& image) const;

 private:
  std::vector<Finding> examine(const TargetDefinition& definition, const engine::BuiltStage& built,
                               const std::optional<image::Image>& image,
                               const events::Tasks::Running& task) const;

  Services& services_;
  std::string task_suffix_;
  LayerMode layers_;
  std::optional<std::vector<gpu::Target>> gpus_;  // unset: no audit
  bool was_asked_for_;                            // with --audit
  audit::Waivers waivers_;
};

}  // namespace slipway::driver
