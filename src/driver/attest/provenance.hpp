#pragma once

// Writes SLSA provenance: how an image was built, and from what. docs/attestations.md lists the fields.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/attest/dependencies.hpp"
#include "driver/attest/public_text.hpp"
#include "driver/request.hpp"
#include "exporter/attestation.hpp"
#include "git/checkout.hpp"

namespace slipway::driver {

// What the provenance says besides the request.
struct BuildRecord {
  std::string file_name;  // of the Dockerfile or the stack
  bool is_stack = false;
  std::string target;  // empty for a Dockerfile's last stage
  std::optional<git::Checkout> checkout;
  bool is_file_in_checkout = false;
  std::vector<Dependency> dependencies;  // in any order, and perhaps with duplicates
  int64_t start_time = 0;                // in nanoseconds since 1970
  int64_t end_time = 0;
};

// `request` must ask for provenance. Equal arguments give equal bytes.
exporter::Predicate make_provenance(const BuildRequest& request, const BuildRecord& record,
                                    const PublicText& public_text);

}  // namespace slipway::driver
