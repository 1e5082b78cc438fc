// Runs a Docker credential helper (the program docker-credential-NAME) to get, store or erase a registry's
// credentials. The helper's only argument is the action. The "server's key" is the registry's host, or a
// fixed URL for Docker Hub.
//
//   Action   Standard input                                     Standard output
//   get      the server's key                                   {"Username": ..., "Secret": ...}
//   store    {"ServerURL": ..., "Username": ..., "Secret": ...}
//   erase    the server's key
//
// A helper reports an error with a non-zero exit status and a message on standard output.
// The protocol has no special status for missing credentials, so only the message identifies that case.

#include "registry/credential_helper.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::registry {
namespace {

// This user name marks the secret as an identity token (an OAuth2 refresh token), and not a password.
constexpr const char* kIdentityTokenUser = "<token>";

fs::path find_helper_program(const std::string& program) {
  // find_program() would treat a name with a slash as a path, but a helper must come from PATH.
  const bool has_slash = program.find('/') != std::string::npos;
  if (!has_slash) {
    if (const std::optional<fs::path> path = find_program(program)) return *path;
  }
  throw Error(Fault::Host, "the credential helper " + quote(program) + " is not on PATH")
      .remedy("install the helper, or remove it from credsStore and credHelpers in Docker's config.json");
}

// What a failed helper printed, without anything that may be a secret.
std::string helper_diagnostics(const CommandResult& result, const std::string& secret) {
  const bool output_may_be_credentials = result.output.find('{') != std::string::npos;
  std::string text = result.errors;
  if (!output_may_be_credentials) text = result.output + text;
  if (!secret.empty()) text = replace_all(text, secret, "***");
  return std::string(trim(text));
}

}  // namespace

std::optional<Credentials> CredentialHelper::get(const std::string& host) const {
  const std::optional<std::string> output = run("get", credential_key(host));
  if (!output) return std::nullopt;

  const Json reply = parse_secret_json(*output);
  if (!reply.is_object()) throw Error(Fault::Host, program_ + " get did not print a JSON object");

  const std::string user = string_at(reply, "Username");
  const std::string secret = string_at(reply, "Secret");
  if (secret.empty()) return std::nullopt;
  if (user == kIdentityTokenUser) return Credentials{.identity_token = secret};
  return Credentials{.user = user, .password = secret};
}

void CredentialHelper::store(const std::string& host, const Credentials& credentials) const {
  std::string user = credentials.user;
  std::string secret = credentials.password;
  if (!credentials.identity_token.empty()) {
    user = kIdentityTokenUser;
    secret = credentials.identity_token;
  }

  const Json input{{"ServerURL", credential_key(host)}, {"Username", user}, {"Secret", secret}};
  run("store", dump_json(input), secret);
}

bool CredentialHelper::erase(const std::string& host) const {
  if (!get(host)) return false;
  return run("erase", credential_key(host)).has_value();
}

std::optional<std::string> CredentialHelper::run(const std::string& action, const std::string& input,
                                                 const std::string& secret) const {
  const fs::path path = find_helper_program(program_);
  const CommandResult result = run_command({.args = {path.string(), action}, .input = input});
  if (result.status == 0) return result.output;

  const bool reports_not_found = result.output.find("credentials not found") != std::string::npos;
  if (reports_not_found && action != "store") return std::nullopt;
  throw Error(Fault::Host, program_ + " " + action + " failed: " + quote(helper_diagnostics(result, secret)));
}

Json parse_secret_json(const std::string& text) {
  try {
    return parse_json(text, "credentials");
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace slipway::registry
