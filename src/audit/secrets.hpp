#pragma once

// Detects credentials in an image's files, history and config, by matching regular expressions.
// The results describe a credential, but never contain its value, so they are safe to put in a report.

#include <string>
#include <string_view>

namespace slipway::audit {

// Whether a program is known to keep credentials at this path, such as /root/.netrc or /app/.env.
bool is_credentials_file(std::string_view path);

// Whether the file at this path should be searched for credentials.
// The files of installed packages are not searched, because they are full of examples and test keys.
bool should_search_for_credentials(std::string_view path);

// Returns the kind of credential in a file, such as "a private key".
// Returns an empty string if the file is binary or holds no credential.
std::string credential_kind_in_file(std::string_view path, std::string_view content);

// Searches a shell command, or an environment variable or label in the form "NAME=value".
// Returns the kind of credential and, if possible, the name that it follows: "a credential in DB_PASS".
// Returns an empty string if the text holds no credential.
std::string describe_credential_in_text(std::string_view text);

// Replaces each credential in a command or other short text with "****".
std::string redact_credentials(std::string text);

}  // namespace slipway::audit
