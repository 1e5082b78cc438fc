#pragma once

// The rule LookAlikeHost, which finds host names that imitate a well-known source of code or images.

#include <string>

#include "check/report.hpp"

namespace slipway::check {

// `host` must be in lower case, and without a port. A host with an unexpanded variable is never reported.
void check_look_alike_host(const AnalyzedInstruction& instruction, const std::string& host, Report& report);

}  // namespace slipway::check
