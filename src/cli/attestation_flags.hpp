#pragma once

// The flags --provenance, --sbom and --attest, in the syntax of buildx.

#include <string>
#include <vector>

#include "base/error.hpp"
#include "cli/arguments.hpp"
#include "driver/attest/attestation_request.hpp"

namespace slipway::cli {

struct AttestationFlags {
  void declare(Arguments& arguments);

  // If two flags concern one type of attestation, the last --attest wins.
  // A key that is accepted but has no effect adds a warning to `warnings`.
  driver::AttestationRequest request(std::vector<Warning>& warnings) const;

  // The flags as the user wrote them. An empty string means that a flag is absent.
  std::string provenance;
  std::string sbom;
  std::vector<std::string> attests;
};

// Converts the value of --provenance or --sbom to a value of --attest. `type` is "provenance" or "sbom".
std::string to_attest_value(const std::string& type, const std::string& value);

}  // namespace slipway::cli
