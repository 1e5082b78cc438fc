#pragma once

// Registry credentials, stored where Docker and Podman store theirs.
//
// The auth files are read in Podman's order:
//   1. $REGISTRY_AUTH_FILE, or else containers/auth.json in $XDG_RUNTIME_DIR
//   2. containers/auth.json in $XDG_CONFIG_HOME, or else in ~/.config
//   3. config.json in $DOCKER_CONFIG, or else in ~/.docker
// A file may hold the credentials itself, or may name a credential helper program that holds them.
//
// In all functions, `host` is a registry as an image name spells it, such as "registry.example.org:5000".

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace slipway::registry {

// A user has a password or one of the two tokens. The unused members are empty.
struct Credentials {
  std::string user;
  std::string password;
  std::string identity_token;  // an OAuth2 refresh token, which the token server exchanges for bearer tokens
  std::string registry_token;  // a bearer token, which is sent to the registry unchanged

  bool operator==(const Credentials&) const = default;
};

// Defers the search for credentials, which may run a helper program, until a server asks for them.
using CredentialLookup = std::function<std::optional<Credentials>()>;

// Returns the first credentials that apply to `repository` on `host`, or nullopt.
// Podman's entries for a namespace, such as "host/team", apply to the repositories in that namespace.
std::optional<Credentials> find_credentials(const std::string& host, const std::string& repository);

// Saves the credentials through $REGISTRY_AUTH_FILE, or else through Docker's file. If a file that is read
// earlier has a login for `host`, replaces that login instead. Preserves the other contents of the file.
// Returns the path of the file or the name of the credential helper, for a message.
std::string save_credentials(const std::string& host, const Credentials& credentials);

// Removes the credentials from all auth files and their helpers. Returns false if there were none.
bool erase_credentials(const std::string& host);

// The host of a URL or address, in lower case: "https://Host/v1/" gives "host".
// Every alias of Docker Hub gives "docker.io".
std::string canonical_host(std::string_view address);

// The key under which Docker stores the credentials for a canonical host.
std::string credential_key(const std::string& host);

}  // namespace slipway::registry
