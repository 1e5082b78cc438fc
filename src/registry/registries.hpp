#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "registry/credentials.hpp"
#include "registry/repository.hpp"
#include "site/settings.hpp"

namespace slipway::registry {

enum class Security {
  Verified,  // TLS; plain HTTP only on loopback, or where the site settings say so
  Insecure,  // TLS with any certificate, or else plain HTTP
};

// All registries, as this site reaches them. It sends nothing until a repository is used. Safe across
// threads.
class Registries {
 public:
  explicit Registries(site::Settings settings) : settings_(std::move(settings)) {}

  // The repository of a name. It is the same object each time, with its connections and tokens.
  std::shared_ptr<Repository> repository(const image::Reference& name,
                                         Security security = Security::Verified);

  // Throws unless the registry accepts the credentials. Returns what to keep: the same, or an identity token
  // that the registry gave for them.
  Credentials log_in(const std::string& host, const Credentials& credentials) const;

 private:
  std::shared_ptr<Server> origin(const std::string& host, Security security,
                                 std::function<std::optional<Credentials>()> find) const;
  std::shared_ptr<Server> mirror(const std::string& url, const std::string& repository) const;
  site::RegistrySettings settings_of(const std::string& host) const;

  site::Settings settings_;
  std::mutex mutex_;
  std::map<std::pair<std::string, Security>, std::shared_ptr<Repository>> repositories_;
};

}  // namespace slipway::registry
