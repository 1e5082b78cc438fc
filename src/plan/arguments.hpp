#pragma once

// Build arguments that exist, or have an effect, without any ARG instruction.

#include <map>
#include <string>
#include <vector>

#include "plan/planner.hpp"

namespace slipway::plan {

// The global arguments that every Dockerfile starts with, such as BUILDPLATFORM, TARGETARCH and TARGETSTAGE.
// A --build-arg of the same name overrides the value.
std::map<std::string, std::string> predefined_arguments(const dockerfile::Dockerfile& file,
                                                        const Options& options);

// "NAME=value" for each proxy build argument, such as HTTP_PROXY, that has a value.
// Programs disagree about the letter case of these names, so each argument yields both spellings.
std::vector<std::string> proxy_variables(const Options& options);

// Whether `name` is HTTP_PROXY, HTTPS_PROXY, FTP_PROXY, NO_PROXY or ALL_PROXY, in any letter case.
bool is_proxy_argument(const std::string& name);
// Whether the builder itself reads the argument: a proxy, SOURCE_DATE_EPOCH, or any BUILDKIT_ name.
bool is_builder_argument(const std::string& name);

// The value of a --build-arg. Empty if the command line has no such argument.
std::string build_arg_value(const Options& options, const std::string& name);

}  // namespace slipway::plan
