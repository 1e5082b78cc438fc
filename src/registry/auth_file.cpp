// Looks up, saves and erases registry credentials in Docker's config.json or Podman's auth.json. The secrets
// are either in the file's "auths" object, or with a credential helper program that the file names.

#include "registry/auth_file.hpp"

#include <utility>

#include "base/base64.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/url.hpp"

namespace slipway::registry {
namespace {

// Whether a key of "auths" stands for a whole registry, and not for a namespace such as "host/team".
// A key may be a URL or may end in the API's prefix, as in "https://host/v1/" and "host/v2/".
bool is_registry_key(const std::string& key) {
  const Url url(key);
  if (!url.scheme.empty()) return true;
  return url.path.empty() || url.path == "/" || url.path == "/v1/" || url.path == "/v2/";
}

// An entry of "auths" that holds the secret itself. An identity token replaces the password.
Json make_entry(const Credentials& credentials) {
  Json entry = Json::object();
  if (credentials.identity_token.empty()) {
    entry["auth"] = to_base64(credentials.user + ":" + credentials.password);
  } else {
    entry["auth"] = to_base64(credentials.user + ":");
    entry["identitytoken"] = credentials.identity_token;
  }
  return entry;
}

}  // namespace

AuthFile::AuthFile(fs::path path) : path_(std::move(path)), json_(Json::object()) {
  if (!is_file(path_)) return;

  const std::string text = decode_text(read_file(path_), path_);
  if (trim(text).empty()) return;

  json_ = parse_secret_json(text);
  if (!json_.is_object()) throw invalid_file("the file is not a JSON object");
}

std::optional<Credentials> AuthFile::find(const std::string& host, const std::string& repository) const {
  if (const std::optional<CredentialHelper> helper = helper_for(host)) {
    std::optional<Credentials> credentials = helper->get(host);
    if (credentials) return credentials;
  }

  const Json& entries = object_at(json_, "auths");
  for (const std::string& key : lookup_keys(host, repository)) {
    if (!entries.contains(key)) continue;
    std::optional<Credentials> credentials = parse_entry(key, entries[key]);
    if (credentials) return credentials;
  }
  return std::nullopt;
}

std::string AuthFile::save(const std::string& host, const Credentials& credentials) {
  // Like Docker, leave an empty entry in the file when a helper has the secret.
  const std::optional<CredentialHelper> helper = helper_for(host);
  Json entry = Json::object();
  if (helper) {
    helper->store(host, credentials);
  } else {
    entry = make_entry(credentials);
  }

  for (const std::string& key : registry_keys(host)) json_["auths"].erase(key);
  json_["auths"][credential_key(host)] = entry;
  write();

  if (helper) return helper->program();
  return path_.string();
}

bool AuthFile::erase(const std::string& host) {
  const std::optional<CredentialHelper> helper = helper_for(host);
  const bool erased_from_helper = helper && helper->erase(host);

  const std::vector<std::string> keys = registry_keys(host);
  if (keys.empty()) return erased_from_helper;

  for (const std::string& key : keys) json_["auths"].erase(key);
  write();
  return true;
}

// A registry's entry in "credHelpers" overrides "credsStore". An empty name means no helper.
std::optional<CredentialHelper> AuthFile::helper_for(const std::string& host) const {
  std::string name = string_at(json_, "credsStore");
  for (const auto& [address, helper_name] : string_map_at(json_, "credHelpers")) {
    if (canonical_host(address) == host) name = helper_name;
  }

  if (name.empty()) return std::nullopt;
  return CredentialHelper(name);
}

// The existing keys of "auths" that stand for the whole registry, in any spelling.
std::vector<std::string> AuthFile::registry_keys(const std::string& host) const {
  std::vector<std::string> keys;
  for (const auto& entry : object_at(json_, "auths").items()) {
    const std::string& key = entry.key();
    if (is_registry_key(key) && canonical_host(key) == host) keys.push_back(key);
  }
  return keys;
}

// The keys that may apply to a repository, in the order of precedence.
// For "team/app", the keys are "host/team/app", "host/team", "host", and then other spellings of the host.
std::vector<std::string> AuthFile::lookup_keys(const std::string& host, const std::string& repository) const {
  std::vector<std::string> keys;
  for (fs::path prefix = repository; !prefix.empty(); prefix = prefix.parent_path()) {
    keys.push_back(host + "/" + prefix.string());
  }
  keys.push_back(credential_key(host));
  for (const std::string& key : registry_keys(host)) keys.push_back(key);
  return keys;
}

// Returns nullopt for an entry without any credentials.
std::optional<Credentials> AuthFile::parse_entry(const std::string& key, const Json& entry) const {
  Credentials credentials{.user = string_at(entry, "username"),
                          .password = string_at(entry, "password"),
                          .identity_token = string_at(entry, "identitytoken"),
                          .registry_token = string_at(entry, "registrytoken")};

  const std::string encoded = string_at(entry, "auth");
  if (!encoded.empty()) {
    const auto [user, password] = cut(from_base64(encoded).value_or(""), ':');
    if (!password) throw invalid_file("the auth of " + quote(key) + " is not USER:PASSWORD in base64");
    credentials.user = user;
    credentials.password = *password;
  }

  const bool is_empty = credentials.user.empty() && credentials.password.empty() &&
                        credentials.identity_token.empty() && credentials.registry_token.empty();
  if (is_empty) return std::nullopt;
  return credentials;
}

void AuthFile::write() const {
  // If the path is a symlink, replace the symlink's target and keep the symlink.
  const fs::path target = fs::weakly_canonical(fs::absolute(path_));
  create_private_directory(target.parent_path());

  // The secrets are not encrypted, so only the owner may read the file.
  write_file_atomically(target, json_.dump(1, '\t') + "\n", 0600);
}

Error AuthFile::invalid_file(const std::string& cause) const {
  return Error(Fault::Input, cause)
      .at({.file = path_.string()})
      .remedy("repair or remove the file, and log in again");
}

}  // namespace slipway::registry
