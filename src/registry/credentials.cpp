// Finds, saves and erases registry credentials across the user's auth files: Podman's auth.json files, and
// Docker's config.json.

#include "registry/credentials.hpp"

#include <unistd.h>

#include <vector>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "registry/auth_file.hpp"

namespace slipway::registry {
namespace {

std::optional<fs::path> dockers_auth_file() {
  if (const auto directory = environment_variable("DOCKER_CONFIG"))
    return fs::path(*directory) / "config.json";
  if (const auto home = environment_variable("HOME")) return fs::path(*home) / ".docker/config.json";
  return std::nullopt;
}

// The auth files in the order of precedence. The files need not exist.
// Docker's file comes before Podman's default files, so an old `podman login` hides no `docker login`.
std::vector<fs::path> auth_file_paths() {
  std::vector<fs::path> paths;
  if (const auto file = environment_variable("REGISTRY_AUTH_FILE")) paths.emplace_back(*file);
  if (const std::optional<fs::path> file = dockers_auth_file()) paths.push_back(*file);

  // `podman login` writes the first of Podman's two default files.
  if (const auto directory = environment_variable("XDG_RUNTIME_DIR")) {
    paths.push_back(fs::path(*directory) / "containers/auth.json");
  } else {
    paths.push_back(fs::path("/run/containers") / std::to_string(::getuid()) / "auth.json");
  }
  if (const auto directory = environment_variable("XDG_CONFIG_HOME")) {
    paths.push_back(fs::path(*directory) / "containers/auth.json");
  } else if (const auto home = environment_variable("HOME")) {
    paths.push_back(fs::path(*home) / ".config/containers/auth.json");
  }
  return paths;
}

// Loads an auth file, and returns the result of `action(file)`.
// An input error, such as a JSON member of the wrong type, gets the file as its source location.
template <class Action>
auto with_auth_file(const fs::path& path, const Action& action) {
  try {
    AuthFile file(path);
    return action(file);
  } catch (Error& error) {
    if (error.fault() == Fault::Input) error.locate({.file = path.string()});
    throw;
  }
}

fs::path auth_file_for_login() {
  if (const auto file = environment_variable("REGISTRY_AUTH_FILE")) return *file;
  if (const std::optional<fs::path> file = dockers_auth_file()) return *file;
  throw Error(Fault::Host, "there is no home directory for credentials").remedy("set DOCKER_CONFIG");
}

}  // namespace

std::optional<Credentials> find_credentials(const std::string& host, const std::string& repository) {
  const auto find = [&](const AuthFile& file) { return file.find(canonical_host(host), repository); };
  for (const fs::path& path : auth_file_paths()) {
    std::optional<Credentials> credentials = with_auth_file(path, find);
    if (credentials) return credentials;
  }
  return std::nullopt;
}

std::string save_credentials(const std::string& host, const Credentials& credentials) {
  const auto save = [&](AuthFile& file) { return file.save(canonical_host(host), credentials); };
  return with_auth_file(auth_file_for_login(), save);
}

bool erase_credentials(const std::string& host) {
  const auto erase = [&](AuthFile& file) { return file.erase(canonical_host(host)); };
  bool erased_any = false;
  for (const fs::path& path : auth_file_paths()) {
    if (with_auth_file(path, erase)) erased_any = true;
  }
  return erased_any;
}

std::string canonical_host(std::string_view address) {
  std::string host = lower(Url(address).host);
  if (host == "index.docker.io" || host == "registry-1.docker.io") return "docker.io";
  return host;
}

std::string credential_key(const std::string& host) {
  // Docker still stores Docker Hub's credentials under the URL of the retired version 1 API.
  if (host == "docker.io") return "https://index.docker.io/v1/";
  return host;
}

}  // namespace slipway::registry
