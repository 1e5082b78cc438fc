#pragma once

// The build arguments that exist, or mean something, with no ARG.

#include <map>
#include <string>
#include <vector>

#include "plan/planner.hpp"

namespace slipway::plan {

// BUILDPLATFORM, TARGETARCH, TARGETSTAGE and their kin, which --build-arg may override.
std::map<std::string, std::string> predefined_arguments(const dockerfile::Dockerfile& file,
                                                        const Options& options);

// "NAME=value" in both letter cases for each proxy argument that was given in either.
std::vector<std::string> proxy_variables(const Options& options);

bool is_proxy_argument(const std::string& name);
// Whether the builder itself reads this argument.
bool is_builder_argument(const std::string& name);

// Empty if it was not given.
std::string given_argument(const Options& options, const std::string& name);

}  // namespace slipway::plan
