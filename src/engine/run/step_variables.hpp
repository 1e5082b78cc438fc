#pragma once

// The variables that the host adds to a RUN, and the secrets among them. Each variable is a "NAME=value".

#include <string>
#include <vector>

#include "engine/options.hpp"
#include "engine/run/process_spec.hpp"
#include "site/settings.hpp"

namespace slipway::engine {

// The variables that a RUN gets but that are not in its cache key. A later entry wins over an earlier entry.
std::vector<std::string> variables_outside_key(const plan::Run& run, const Options& options);

// A process is saved to disk, so a variable that holds a secret is not added to `process`, but returned.
std::vector<std::string> add_all_but_secrets(ProcessSpec& process, const std::vector<std::string>& variables);

// Every secret that the step may see. `secret_variables` is the result of add_all_but_secrets().
std::vector<std::string> secrets_to_redact(const site::Settings& settings, const Options& options,
                                           const std::vector<std::string>& secret_variables);

}  // namespace slipway::engine
