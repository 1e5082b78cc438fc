#pragma once

// The entry point of the registry client: gives access to the repository of an image name, and checks logins.
// Mirrors, proxies and TLS options come from the site settings, which are the user's config.toml.

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "registry/credentials.hpp"
#include "registry/repository.hpp"
#include "site/settings.hpp"

namespace slipway::registry {

// How the connection to a registry must be protected.
enum class Security {
  Verified,  // TLS with a trusted certificate; HTTP only on loopback, or if the site settings allow HTTP
  Insecure,  // TLS with any certificate, or HTTP if the registry does not speak TLS
};

// Creates and caches a Repository for each repository name. Thread-safe.
class Registries {
 public:
  explicit Registries(site::Settings settings) : settings_(std::move(settings)) {}

  // The repository of an image name. The tag and the digest are ignored, and no request is sent.
  // Later calls return the same object, so they reuse its connections and tokens.
  std::shared_ptr<Repository> repository(const image::Reference& name,
                                         Security security = Security::Verified);

  // Checks the credentials with the registry, and throws if the registry rejects them.
  // Returns the credentials to save: an identity token (an OAuth2 refresh token) if the registry issued one,
  // and otherwise `credentials` unchanged.
  Credentials log_in(const std::string& host, const Credentials& credentials) const;

 private:
  struct RepositoryKey {
    std::string name;  // with the registry, and without a tag or digest
    Security security;

    auto operator<=>(const RepositoryKey&) const = default;
  };

  std::shared_ptr<Server> make_upstream(const std::string& host, Security security,
                                        CredentialLookup lookup) const;
  std::shared_ptr<Server> make_mirror(const std::string& mirror_url, const std::string& repository) const;
  site::RegistrySettings settings_for(const std::string& host) const;

  site::Settings settings_;
  std::mutex mutex_;  // guards `repositories_`
  std::map<RepositoryKey, std::shared_ptr<Repository>> repositories_;
};

}  // namespace slipway::registry
