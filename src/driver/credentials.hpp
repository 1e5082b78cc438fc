#pragma once

// Where a build's secrets and SSH keys come from. Parsing a flag reads neither a secret nor a key.

#include <string>
#include <vector>

#include "base/fd.hpp"

namespace slipway::driver {

// One --secret flag.
struct SecretSource {
  // A malformed flag is an input error. The error does not repeat a value that might be the secret itself.
  static SecretSource parse(const std::string& flag_value);
  std::string read() const;

  std::string id;
  std::string variable;  // the environment variable that holds the secret; empty if `file` holds it
  fs::path file;
  std::string flag_value;  // as written; saved in the build's record for `slipway shell`
};

// One --ssh flag.
struct SshSource {
  static SshSource parse(const std::string& flag_value);

  std::string id;
  std::vector<std::string> paths;  // one agent socket, or key files; none means $SSH_AUTH_SOCK
  std::string flag_value;
};

}  // namespace slipway::driver
