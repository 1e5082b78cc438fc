#include "registry/registries.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/url.hpp"
#include "net/address.hpp"
#include "registry/server.hpp"

namespace slipway::registry {

site::RegistrySettings Registries::settings_of(const std::string& host) const {
  for (const auto& [key, settings] : settings_.registries) {
    if (canonical_host(key) == canonical_host(host)) return settings;
  }
  return {};
}

std::shared_ptr<Server> Registries::origin(const std::string& host, Security security,
                                           FindCredentials find) const {
  const bool plain = settings_of(host).plain_http;
  const bool insecure = security == Security::Insecure;
  const std::string address = canonical_host(host) == "docker.io" ? "registry-1.docker.io" : host;
  return std::make_shared<Server>(net::Client(settings_, net::Limits::from_environment(),
                                              insecure ? net::Trust::Anyone : net::Trust::Authorities),
                                  (plain ? "http://" : "https://") + address + "/v2/",
                                  !plain && (insecure || net::is_loopback(host))
                                      ? Server::Transport::TlsOrPlain
                                      : Server::Transport::AsGiven,
                                  std::move(find));
}

std::shared_ptr<Server> Registries::mirror(const std::string& url, const std::string& repository) const {
  const Url parts(url);
  std::string api = with_final_slash(parts.without_credentials());
  if (with_final_slash(parts.path).find("/v2/") == std::string::npos) api += "v2/";
  net::Limits limits = net::Limits::from_environment();
  limits.retries = std::min(limits.retries, 2U);  // there is somewhere else to go
  limits.longest_pause = net::Seconds(5);
  const auto find = [parts, repository]() -> std::optional<Credentials> {
    if (parts.credentials.empty()) return find_credentials(parts.host, repository);
    const auto [user, password] = cut(parts.credentials, ':');
    return Credentials{percent_decoded(user), percent_decoded(password.value_or(""))};
  };
  return std::make_shared<Server>(net::Client(settings_, limits), api, Server::Transport::AsGiven, find);
}

std::shared_ptr<Repository> Registries::repository(const image::Reference& name, Security security) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Repository>& repository = repositories_[{name.unversioned(), security}];
  if (repository) return repository;
  std::vector<std::shared_ptr<Server>> mirrors;
  for (const std::string& url : settings_of(name.registry()).mirrors)
    mirrors.push_back(mirror(url, name.repository()));
  const auto find = [name] { return find_credentials(name.registry(), name.repository()); };
  return repository =
             std::make_shared<Repository>(name, origin(name.registry(), security, find), std::move(mirrors));
}

Credentials Registries::log_in(const std::string& host, const Credentials& credentials) const {
  const std::shared_ptr<Server> server = origin(host, Security::Verified, [&] { return credentials; });
  try {
    net::Response response = server->send({.url = server->url("")}, {});
    if (!response.ok()) throw server->failure(response);
  } catch (const net::NetworkError&) {
    throw;
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    throw Error(Fault::Host, "cannot log in: " + std::string(error.what()))
        .remedy("check the registry's name, the user and the password");
  }
  const std::string token = server->authenticator().offered_identity_token();
  return token.empty() ? credentials : Credentials{.user = credentials.user, .identity_token = token};
}

}  // namespace slipway::registry
