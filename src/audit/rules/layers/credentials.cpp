// The audit rule Credential: reports the tokens, passwords and keys in an image's files, config and history.
// Each file and each credential of the config is reported only once.

#include "audit/rules/layers/credentials.hpp"

#include <fmt/core.h>

#include "audit/secrets.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

constexpr const char* kLeakedCredentialRemedy =
    "revoke the credential, and build again with RUN --mount=type=secret";

}  // namespace

void CredentialCheck::check_file(const RootPath& path, const FileFacts& facts, const std::string& layer_label,
                                 FileVisibility visibility) {
  if (facts.credential_kind.empty()) return;
  const bool is_first_report = reported_paths_.insert(path).second;
  if (!is_first_report) return;

  std::string message = path.str() + " holds " + facts.credential_kind;
  if (!layer_label.empty()) message += ", in " + layer_label;
  if (visibility == FileVisibility::HiddenByLaterLayer) {
    message += "; a later layer deletes or replaces it, but it still ships";
  }

  // Installing an SSH server generates host keys, so many base images have them.
  const bool is_ssh_host_key = path.str().starts_with("/etc/ssh/ssh_host_");
  context_.add_finding({
      .rule = "Credential",
      .severity = is_ssh_host_key ? Severity::Warning : Severity::Error,
      .message = message,
      .remedy = kLeakedCredentialRemedy,
      .path = path.str(),
  });
}

void CredentialCheck::check_directory() {
  image::walk(context_.inventory.root, [&](const RootPath& path, const image::Node& node) {
    const FileFacts* facts = context_.inventory.facts_of(node);
    if (facts != nullptr) check_file(path, *facts, "", FileVisibility::Visible);
  });
}

void CredentialCheck::check_config(const image::Config& config) {
  for (const std::string& variable : config.env) {
    check_config_text(variable, "the config's variable " + cut(variable, '=').before);
  }
  for (const auto& [name, value] : config.labels) {
    check_config_text(name + "=" + value, "the config's label " + redact_credentials(name));
  }
  check_config_text(join(config.entrypoint, " ") + " " + join(config.cmd, " "), "the config's command");
  for (size_t i = 0; i < config.history.size(); ++i) {
    check_config_text(config.history[i].created_by, fmt::format("entry {} of the history", i + 1));
  }
}

void CredentialCheck::check_config_text(const std::string& text, const std::string& place) {
  const std::string credential = describe_credential_in_text(text);
  if (credential.empty()) return;

  // A variable appears in the history too, and a build argument appears in every later RUN entry.
  const bool is_first_report = reported_config_credentials_.insert(credential).second;
  if (!is_first_report) return;
  context_.add_finding({
      .rule = "Credential",
      .severity = Severity::Error,
      .message = place + " holds " + credential,
      .remedy = kLeakedCredentialRemedy,
      .path = "/",
  });
}

}  // namespace slipway::audit
