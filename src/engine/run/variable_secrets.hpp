#pragma once

// Finds secrets in environment variables that are in no cache key, such as proxy arguments and --build-env.
// A variable that holds a secret is never written to the store, and the secret is redacted from the log.

#include <string>
#include <vector>

namespace slipway::engine {

// The secrets in a "NAME=value" entry. If the name suggests a credential, the whole value is a secret.
// Otherwise the value is read as a URL, and the secrets are the URL's credentials.
std::vector<std::string> secrets_in(const std::string& variable);

}  // namespace slipway::engine
