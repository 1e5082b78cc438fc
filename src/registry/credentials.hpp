#pragma once

// Credentials where Docker and Podman keep them: $REGISTRY_AUTH_FILE, then config.json in $DOCKER_CONFIG or
// ~/.docker, and the helper programs that those name. `host` is a registry as image names spell it.

#include <optional>
#include <string>
#include <string_view>

namespace slipway::registry {

struct Credentials {
  std::string user;
  std::string password;
  std::string identity_token;  // an OAuth2 refresh token
  std::string registry_token;  // a bearer token, sent as it is
};

// Podman's entries for a part of a registry, such as "host/team", count where `repository` lies in it.
std::optional<Credentials> find_credentials(const std::string& host, const std::string& repository);
// Returns where they went, for a message. The rest of the file stays.
std::string save_credentials(const std::string& host, const Credentials& credentials);
// False if there were none.
bool erase_credentials(const std::string& host);

// "https://Host/v1/" is "host", and each of Docker Hub's names is "docker.io".
std::string canonical_host(std::string_view address);

}  // namespace slipway::registry
