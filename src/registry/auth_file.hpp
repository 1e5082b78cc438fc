#pragma once

// Reads and edits a file of registry credentials: Docker's config.json or Podman's auth.json. Both
// files have this format:
//
//   {
//     "credsStore": "pass",                                 the credential helper for all registries
//     "credHelpers": {"registry.example.org": "gcloud"},    the credential helper for one registry
//     "auths": {
//       "registry.example.org": {"auth": "BASE64"},         USER:PASSWORD for a whole registry
//       "registry.example.org/team": {"auth": "BASE64"}     Podman's extension, for one namespace
//     }
//   }

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "registry/credential_helper.hpp"

namespace slipway::registry {

// In all functions, `host` comes from canonical_host(): it is in lower case, and Docker Hub is "docker.io".
class AuthFile {
 public:
  // A missing or blank file has no entries. Any other file that is not a JSON object is an input error.
  explicit AuthFile(fs::path path);

  // Asks the credential helper first, and then tries the entries from the most to the least specific.
  std::optional<Credentials> find(const std::string& host, const std::string& repository) const;

  // Replaces the credentials for the whole registry, and rewrites the file.
  // Returns the name of the credential helper that got the secret, or else the path of the file.
  std::string save(const std::string& host, const Credentials& credentials);

  // Removes the credentials for the whole registry. Returns false if there were none.
  bool erase(const std::string& host);

 private:
  std::optional<CredentialHelper> helper_for(const std::string& host) const;
  std::vector<std::string> registry_keys(const std::string& host) const;
  std::vector<std::string> lookup_keys(const std::string& host, const std::string& repository) const;
  std::optional<Credentials> parse_entry(const std::string& key, const Json& entry) const;
  void write() const;
  Error invalid_file(const std::string& cause) const;

  fs::path path_;
  Json json_;  // the whole file, including the settings that only Docker uses
};

}  // namespace slipway::registry
