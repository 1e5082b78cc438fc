#pragma once

// The lint rule LookAlikeHost, which finds host names in a Dockerfile that imitate a well-known source of
// code or images, as githbu.com imitates github.com.

#include <string>

#include "check/report.hpp"

namespace slipway::check {

// Adds a problem to `report` if `host`, which appears in `instruction`, is such an imitation.
// `host` must be in lower case, and without a port. A host with an unexpanded variable is never reported.
void check_look_alike_host(const AnalyzedInstruction& instruction, const std::string& host, Report& report);

}  // namespace slipway::check
