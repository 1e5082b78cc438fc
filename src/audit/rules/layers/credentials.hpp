#pragma once

// The rule Credential: reports tokens, passwords and keys in files, in an image's config and in its history.
// A finding names the kind of credential and its location, and never the credential's value.
// audit/secrets.hpp does the detection.

#include <set>
#include <string>

#include "audit/rules/rules.hpp"

namespace slipway::audit {

// Whether a layer's file is still in the image's final tree, with the same content.
enum class FileVisibility { Visible, HiddenByLaterLayer };

class CredentialCheck {
 public:
  explicit CredentialCheck(AuditContext& context) : context_(context) {}

  // Reports the file if it holds a credential, unless the same path was reported for an earlier layer.
  // `layer_label` is empty for a file of a directory.
  void check_file(const RootPath& path, const FileFacts& facts, const std::string& layer_label,
                  FileVisibility visibility);

  // Checks every file of an audited directory, which unlike an image has no layers.
  void check_directory();

  // Checks the environment variables, the labels, the command and the history.
  void check_config(const image::Config& config);

 private:
  void check_config_text(const std::string& text, const std::string& place);

  AuditContext& context_;
  std::set<RootPath> reported_paths_;
  std::set<std::string> reported_config_credentials_;  // the results of describe_credential_in_text()
};

}  // namespace slipway::audit
