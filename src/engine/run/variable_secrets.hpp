#pragma once

// Finds secrets in the environment variables that are not part of any cache key, such as proxy arguments and
// --build-env. Slipway saves a RUN step's command and environment to disk, but leaves out such a variable if
// the variable holds a secret. The secret is also redacted from the step's log.

#include <string>
#include <vector>

namespace slipway::engine {

// Returns the secrets in a "NAME=value" entry, or an empty list.
//   - If the name suggests a credential, as HF_TOKEN does, the whole value is a secret.
//   - Otherwise the value is parsed as a URL, and the secrets are the URL's credentials.
std::vector<std::string> secrets_in_variable(const std::string& variable);

}  // namespace slipway::engine
