#pragma once

// The attestations that --provenance, --sbom and --attest ask for.

#include <optional>
#include <string>

namespace slipway::driver {

struct ProvenanceRequest {
  enum class Mode {
    Min,
    Max,  // also records the build arguments, the labels, and the ids of secrets and SSH agents
  };
  enum class SlsaVersion { V0_2, V1 };

  Mode mode = Mode::Min;
  SlsaVersion version = SlsaVersion::V1;
  std::string builder_id;        // usually the URL of the CI job; may be empty
  bool is_reproducible = false;  // the user's claim, which Slipway does not check
};

struct AttestationRequest {
  std::optional<ProvenanceRequest> provenance;
  bool sbom = false;
};

}  // namespace slipway::driver
