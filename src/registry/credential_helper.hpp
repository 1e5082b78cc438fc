#pragma once

// Docker's credential helpers: programs named docker-credential-NAME that keep credentials in a keychain or
// get them from a cloud provider.

#include <optional>
#include <string>

#include "base/json.hpp"
#include "registry/credentials.hpp"

namespace slipway::registry {

// Each function runs the helper program, and throws if the program is missing or fails.
// `host` comes from canonical_host(): it is in lower case, and Docker Hub is "docker.io".
class CredentialHelper {
 public:
  // `name` is the value of "credsStore" or of an entry of "credHelpers", such as "pass".
  explicit CredentialHelper(const std::string& name) : program_("docker-credential-" + name) {}

  const std::string& program() const { return program_; }

  // Returns nullopt if the helper has no credentials for `host`.
  std::optional<Credentials> get(const std::string& host) const;
  // Stores the identity token if `credentials` has such a token, and otherwise the user and the password.
  void store(const std::string& host, const Credentials& credentials) const;
  // Returns false if the helper had no credentials for `host`.
  bool erase(const std::string& host) const;

 private:
  // Returns the program's standard output, or nullopt if the program reports that it has no such credentials.
  // `secret` is masked in the error message.
  std::optional<std::string> run(const std::string& action, const std::string& input,
                                 const std::string& secret = "") const;

  std::string program_;
};

// Parses JSON that holds secrets. Returns null for invalid text, because a parse error would quote the text.
Json parse_secret_json(const std::string& text);

}  // namespace slipway::registry
