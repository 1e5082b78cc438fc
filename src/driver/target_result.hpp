#pragma once

// What a build has made of one target, as far as the target got.

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "exporter/exporter.hpp"

namespace slipway::driver {

struct AuditOutcome {
  std::vector<std::string> gpus;
  size_t errors = 0;
  size_t warnings = 0;
};

struct TargetResult {
  std::string name;  // empty for a Dockerfile's last stage
  exporter::Result exported;
  std::vector<fs::path> written;      // the destinations of the outputs
  std::optional<AuditOutcome> audit;  // unset if the image was not audited
  bool has_passed_tests = false;      // also false if the image has no smoke test
  bool is_pushed = false;
  // Has Fault::Interrupted if --fail-fast has stopped the target for another target's failure.
  std::optional<Error> failure;
};

// Throws if any target has failed. If there are several targets, the error says which targets have failed.
void require_success(const std::vector<TargetResult>& results);

}  // namespace slipway::driver
