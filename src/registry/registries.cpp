// Sets up the client for each registry repository, with its mirrors, its credentials and the choice of HTTPS
// or HTTP, as the site settings (the user's config.toml) say. Also checks the credentials for
// `slipway login`. The "upstream" is the registry that an image name refers to, as opposed to its mirrors.

#include "registry/registries.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "base/url.hpp"
#include "net/address.hpp"
#include "registry/server.hpp"

namespace slipway::registry {
namespace {

// A failing mirror is abandoned early, because the next mirror or the upstream registry can serve the pull.
constexpr unsigned kMaxMirrorRetries = 2;
constexpr net::Seconds kMaxMirrorPause{5};

// The site settings may give a mirror with or without the "/v2/" that starts the API's paths.
std::string mirror_api_url(const Url& mirror) {
  std::string url = with_trailing_slash(mirror.without_credentials());
  const bool has_api_prefix = with_trailing_slash(mirror.path).find("/v2/") != std::string::npos;
  if (!has_api_prefix) url += "v2/";
  return url;
}

// A mirror never gets the upstream registry's credentials.
// The mirror's credentials are in its URL, or were saved by `slipway login` for the mirror's host.
std::optional<Credentials> mirror_credentials(const Url& mirror, const std::string& repository) {
  if (mirror.credentials.empty()) return find_credentials(mirror.host, repository);

  const auto [user, password] = cut(mirror.credentials, ':');
  return Credentials{.user = percent_decoded(user), .password = percent_decoded(password.value_or(""))};
}

}  // namespace

std::shared_ptr<Repository> Registries::repository(const image::Reference& name, Security security) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Repository>& repository = repositories_[{name.unversioned(), security}];
  if (repository) return repository;

  std::vector<std::shared_ptr<Server>> mirrors;
  for (const std::string& url : settings_for(name.registry()).mirrors) {
    mirrors.push_back(make_mirror(url, name.repository()));
  }

  const auto lookup = [name] { return find_credentials(name.registry(), name.repository()); };
  std::shared_ptr<Server> upstream = make_upstream(name.registry(), security, lookup);
  repository = std::make_shared<Repository>(name, std::move(upstream), std::move(mirrors));
  return repository;
}

Credentials Registries::log_in(const std::string& host, const Credentials& credentials) const {
  const std::shared_ptr<Server> server = make_upstream(host, Security::Verified, [&] { return credentials; });

  // A GET of the API's root requires authentication, but no permission on any repository.
  try {
    net::Response response = server->send({.url = server->url("")}, Scopes());
    if (!response.ok()) throw server->error_for(response);
  } catch (const net::NetworkError&) {
    throw;  // a network failure says nothing about the password
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    throw Error(Fault::Host, "cannot log in: " + std::string(error.what()))
        .remedy("check the registry's name, the user and the password");
  }

  const std::string identity_token = server->authenticator().issued_identity_token();
  if (identity_token.empty()) return credentials;
  return {.user = credentials.user, .identity_token = identity_token};
}

std::shared_ptr<Server> Registries::make_upstream(const std::string& host, Security security,
                                                  CredentialLookup lookup) const {
  const bool uses_http = settings_for(host).plain_http;
  const bool is_insecure = security == Security::Insecure;

  // Image names say "docker.io", but Docker Hub serves its API from another host.
  const std::string api_host = canonical_host(host) == "docker.io" ? "registry-1.docker.io" : host;
  const std::string api_url = (uses_http ? "http://" : "https://") + api_host + "/v2/";

  Server::Scheme scheme = Server::Scheme::Fixed;
  if (!uses_http && (is_insecure || net::is_loopback(host))) scheme = Server::Scheme::FallBackToHttp;

  net::Trust trust = net::Trust::VerifyCertificate;
  if (is_insecure) trust = net::Trust::AnyCertificate;

  net::Client client(settings_, net::Limits::from_environment(), trust);
  return std::make_shared<Server>(std::move(client), api_url, scheme, std::move(lookup));
}

std::shared_ptr<Server> Registries::make_mirror(const std::string& mirror_url,
                                                const std::string& repository) const {
  net::Limits limits = net::Limits::from_environment();
  limits.retries = std::min(limits.retries, kMaxMirrorRetries);
  limits.longest_pause = kMaxMirrorPause;

  const Url url(mirror_url);
  const auto lookup = [url, repository] { return mirror_credentials(url, repository); };
  return std::make_shared<Server>(net::Client(settings_, limits), mirror_api_url(url), Server::Scheme::Fixed,
                                  lookup);
}

site::RegistrySettings Registries::settings_for(const std::string& host) const {
  for (const auto& [configured_host, settings] : settings_.registries) {
    if (canonical_host(configured_host) == canonical_host(host)) return settings;
  }
  return {};
}

}  // namespace slipway::registry
