#pragma once

// Credentials by their looks. Nothing here returns one.

#include <string>
#include <string_view>

namespace slipway::audit {

// Whether a file at this path is worth reading for them. Installed packages are full of examples and test
// keys.
bool may_hold_secret(std::string_view path);

// Whether it is one of the files in which programs keep theirs.
bool is_credentials_file(std::string_view path);

// What kind of credential it holds, such as "a private key"; empty if none.
std::string secret_in_file(std::string_view path, std::string_view content);
// For a command, or a variable or label as NAME=value. The answer may name a variable.
std::string secret_in_text(std::string_view text);

std::string without_secrets(std::string text);

}  // namespace slipway::audit
