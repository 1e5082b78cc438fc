#pragma once

// Parsers for the values of individual flags of `slipway build`.
// A malformed value is an input error that names the flag and shows the correct syntax.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/host_entry.hpp"
#include "base/process_limits.hpp"

namespace slipway::cli {

// A size such as "32GiB", in bytes. `flag` is the flag's name, for the error message.
uint64_t parse_size_flag(const std::string& flag, const std::string& text);

// --memory SIZE, in bytes. Rejects a size that is too small for any step.
uint64_t parse_memory_flag(const std::string& text);

// --cpus N. Docker allows a fraction, which is rounded up to whole cores.
unsigned parse_cpus_flag(const std::string& text);

// A whole number above 0, as for --nodes. `flag` is the flag's name.
unsigned parse_count_flag(const std::string& flag, const std::string& text);

// A number from 0 to 100, which may have decimals and a final "%". `flag` is the flag's name.
double parse_percent_flag(const std::string& flag, const std::string& text);

// --add-host NAME=ADDRESS, or NAME:ADDRESS. An IPv6 address may be in brackets.
HostEntry parse_add_host_flag(const std::string& text);

// --shm-size SIZE, which may be empty, and all --ulimit NAME=SOFT[:HARD] flags. The value -1 means no limit.
ProcessLimits parse_limit_flags(const std::string& shm_size, const std::vector<std::string>& ulimits);

// --build-env NAME[=VALUE]. Returns "NAME=value".
// A name without a value takes the value of this process's environment variable, which must be set.
std::string parse_build_env_flag(const std::string& text);

// All --build-context NAME=SOURCE flags. Returns the sources by name. The last flag for a name wins.
std::map<std::string, std::string> parse_build_context_flags(const std::vector<std::string>& texts);

// All --label NAME[=VALUE] flags. A name without a value gets an empty value.
std::map<std::string, std::string> parse_label_flags(const std::vector<std::string>& texts);

// All --build-arg NAME[=VALUE] flags.
// A name without a value takes the value of the environment variable, and is ignored if that is unset.
// As with buildx, the environment variable SOURCE_DATE_EPOCH is passed on even without a flag.
std::map<std::string, std::string> parse_build_arg_flags(const std::vector<std::string>& texts);

}  // namespace slipway::cli
