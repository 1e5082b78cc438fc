#include "registry/credentials.hpp"

#include <nlohmann/json.hpp>

#include "base/base64.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/url.hpp"

namespace slipway::registry {
namespace {

constexpr const char* kTokenUser = "<token>";  // a helper's user name for an identity token

std::string key_of(const std::string& host) {
  return host == "docker.io" ? "https://index.docker.io/v1/" : host;
}

// A parser's own message would quote the text, which holds secrets.
Json parse_secret_json(const std::string& text) {
  try {
    return parse_json(text, "credentials");
  } catch (const Error&) {
    return nullptr;
  }
}

// A program docker-credential-NAME.
class Helper {
 public:
  explicit Helper(const std::string& name) : program_("docker-credential-" + name) {}

  const std::string& program() const { return program_; }

  // Its output; unset if it has no such credentials.
  std::optional<std::string> run(const std::string& action, const std::string& input,
                                 const std::string& secret = "") const {
    const auto path = program_.find('/') == std::string::npos ? find_program(program_) : std::nullopt;
    if (!path) {
      throw Error(Fault::Host, "the credential helper " + quote(program_) + " is not on PATH")
          .remedy("install it, or take it out of credsStore and credHelpers in Docker's config.json");
    }
    const CommandResult result = run_command({.args = {path->string(), action}, .input = input});
    if (result.status == 0) return result.output;
    if (action != "store" && result.output.find("credentials not found") != std::string::npos)
      return std::nullopt;
    std::string said = (result.output.find('{') == std::string::npos ? result.output : "") + result.errors;
    if (!secret.empty()) said = replace_all(said, secret, "***");
    throw Error(Fault::Host, program_ + " " + action + " failed: " + quote(trim(said)));
  }

  std::optional<Credentials> get(const std::string& host) const {
    const std::optional<std::string> output = run("get", key_of(host));
    if (!output) return std::nullopt;
    const Json answer = parse_secret_json(*output);
    if (!answer.is_object()) throw Error(Fault::Host, program_ + " get did not print a JSON object");
    const std::string user = string_at(answer, "Username");
    const std::string secret = string_at(answer, "Secret");
    if (secret.empty()) return std::nullopt;
    return user == kTokenUser ? Credentials{.identity_token = secret} : Credentials{user, secret};
  }

 private:
  std::string program_;
};

class AuthFile {
 public:
  explicit AuthFile(fs::path path) : path_(std::move(path)), json_(Json::object()) {
    const std::string text = is_file(path_) ? decode_text(read_file(path_), path_) : "";
    if (!trim(text).empty()) json_ = parse_secret_json(text);
    if (!json_.is_object()) throw invalid("this is not a JSON object");
  }

  std::optional<Credentials> find(const std::string& host, const std::string& repository) const {
    if (const auto helper = helper_for(host)) {
      if (auto found = helper->get(host)) return found;
    }
    const Json& auths = object_at(json_, "auths");
    std::vector<std::string> keys;
    for (fs::path part = repository; !part.empty(); part = part.parent_path())
      keys.push_back(host + "/" + part.string());
    keys.push_back(key_of(host));
    for (const std::string& key : keys_of(host)) keys.push_back(key);
    for (const std::string& key : keys) {
      if (!auths.contains(key)) continue;
      if (auto found = read_entry(key, auths[key])) return found;
    }
    return std::nullopt;
  }

  std::string save(const std::string& host, const Credentials& credentials) {
    const bool is_token = !credentials.identity_token.empty();
    const std::optional<Helper> helper = helper_for(host);
    Json entry = Json::object();
    if (helper) {
      const std::string& secret = is_token ? credentials.identity_token : credentials.password;
      const Json input{{"ServerURL", key_of(host)},
                       {"Username", is_token ? kTokenUser : credentials.user},
                       {"Secret", secret}};
      helper->run("store", dump_json(input), secret);
    } else {
      entry["auth"] = to_base64(credentials.user + ":" + (is_token ? "" : credentials.password));
      if (is_token) entry["identitytoken"] = credentials.identity_token;
    }
    for (const std::string& key : keys_of(host)) json_["auths"].erase(key);
    json_["auths"][key_of(host)] = entry;
    write();
    return helper ? helper->program() : path_.string();
  }

  bool erase(const std::string& host) {
    const std::optional<Helper> helper = helper_for(host);
    const bool in_helper = helper && helper->get(host) && helper->run("erase", key_of(host));
    const std::vector<std::string> keys = keys_of(host);
    for (const std::string& key : keys) json_["auths"].erase(key);
    if (!keys.empty()) write();
    return in_helper || !keys.empty();
  }

 private:
  Error invalid(const std::string& cause) const {
    return Error(Fault::Input, cause)
        .at({.file = path_.string()})
        .remedy("mend or remove it, and log in again");
  }

  std::optional<Helper> helper_for(const std::string& host) const {
    std::string name = string_at(json_, "credsStore");
    for (const auto& [key, helper] : string_map_at(json_, "credHelpers")) {
      if (canonical_host(key) == host) name = helper;
    }
    return name.empty() ? std::nullopt : std::optional(Helper(name));
  }

  // The entries for the whole of a registry. A path after a bare host names a part of it.
  std::vector<std::string> keys_of(const std::string& host) const {
    std::vector<std::string> keys;
    for (const auto& item : object_at(json_, "auths").items()) {
      const Url url(item.key());
      const bool whole =
          !url.scheme.empty() || url.path.size() <= 1 || url.path == "/v1/" || url.path == "/v2/";
      if (whole && canonical_host(item.key()) == host) keys.push_back(item.key());
    }
    return keys;
  }

  std::optional<Credentials> read_entry(const std::string& key, const Json& entry) const {
    Credentials found{string_at(entry, "username"), string_at(entry, "password"),
                      string_at(entry, "identitytoken"), string_at(entry, "registrytoken")};
    if (const std::string auth = string_at(entry, "auth"); !auth.empty()) {
      const auto [user, password] = cut(from_base64(auth).value_or(""), ':');
      if (!password) throw invalid("the auth of " + quote(key) + " is not USER:PASSWORD in base64");
      found.user = user;
      found.password = *password;
    }
    if ((found.user + found.password + found.identity_token + found.registry_token).empty())
      return std::nullopt;
    return found;
  }

  void write() const {
    const fs::path target = fs::weakly_canonical(fs::absolute(path_));  // a link stays a link
    create_private_directory(target.parent_path());
    write_file_atomically(target, json_.dump(1, '\t') + "\n", 0600);
  }

  fs::path path_;
  Json json_;
};

// In the order of reading. The first is the one to write.
std::vector<fs::path> auth_files() {
  std::vector<fs::path> files;
  if (const auto file = environment_variable("REGISTRY_AUTH_FILE")) files.emplace_back(*file);
  if (const auto directory = environment_variable("DOCKER_CONFIG")) {
    files.push_back(fs::path(*directory) / "config.json");
  } else if (const auto home = environment_variable("HOME")) {
    files.push_back(fs::path(*home) / ".docker/config.json");
  }
  return files;
}

template <class Use>
auto with_auth_file(const fs::path& path, const Use& use) {
  try {
    AuthFile file(path);
    return use(file);
  } catch (Error& error) {
    if (error.fault() == Fault::Input) error.locate({.file = path.string()});
    throw;
  }
}

}  // namespace

std::optional<Credentials> find_credentials(const std::string& host, const std::string& repository) {
  for (const fs::path& path : auth_files()) {
    auto found =
        with_auth_file(path, [&](AuthFile& file) { return file.find(canonical_host(host), repository); });
    if (found) return found;
  }
  return std::nullopt;
}

std::string save_credentials(const std::string& host, const Credentials& credentials) {
  const std::vector<fs::path> files = auth_files();
  if (files.empty())
    throw Error(Fault::Host, "there is no home directory for credentials").remedy("set DOCKER_CONFIG");
  return with_auth_file(files[0],
                        [&](AuthFile& file) { return file.save(canonical_host(host), credentials); });
}

bool erase_credentials(const std::string& host) {
  bool erased = false;
  for (const fs::path& path : auth_files()) {
    erased |= with_auth_file(path, [&](AuthFile& file) { return file.erase(canonical_host(host)); });
  }
  return erased;
}

std::string canonical_host(std::string_view address) {
  const std::string host = lower(Url(address).host);
  return host == "index.docker.io" || host == "registry-1.docker.io" ? "docker.io" : host;
}

}  // namespace slipway::registry
