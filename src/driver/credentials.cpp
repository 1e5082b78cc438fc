// Parses the values of --secret and --ssh, and reads a secret from its file or environment variable.

#include "driver/credentials.hpp"

#include <unistd.h>

#include <cstdlib>
#include <map>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/flag_fields.hpp"
#include "base/text.hpp"

namespace slipway::driver {
namespace {

const std::string kSecretShape = "id=ID,src=FILE or id=ID,env=VARIABLE";
constexpr size_t kLargestSecret = 16 * kMiB;

// Splits "KEY=value,..." into its fields. The usual parser, FlagFields, is not used, because its errors quote
// the flag, in which the user may have put the secret itself by mistake.
std::map<std::string, std::string> secret_fields(const std::string& flag_value) {
  const auto unknown_field = [] {
    return Error(Fault::Input, "--secret takes only id, src, env and type")
        .remedy("write --secret " + kSecretShape);
  };
  const std::optional<std::vector<std::string>> row = split_csv(flag_value);
  if (!row) throw unknown_field();

  std::map<std::string, std::string> fields;
  for (const std::string& field : *row) {
    const auto [key, value] = cut(field, '=');
    const std::string name = lower(key) == "source" ? "src" : lower(key);
    const bool is_known = name == "id" || name == "src" || name == "env" || name == "type";
    if (!value || !is_known) throw unknown_field();
    fields[name] = *value;
  }
  return fields;
}

}  // namespace

SecretSource SecretSource::parse(const std::string& flag_value) {
  std::map<std::string, std::string> fields = secret_fields(flag_value);
  const std::string& id = fields["id"];
  const std::string& type = fields["type"];
  const std::string& src = fields["src"];
  const bool is_known_type = type.empty() || type == "file" || type == "env";
  if (id.empty() || !is_known_type) throw malformed_flag("--secret", flag_value, kSecretShape);

  // As in buildx, a lone id names an environment variable if that variable is set, and otherwise a file.
  const bool id_names_a_variable = type.empty() && src.empty() && std::getenv(id.c_str()) != nullptr;
  const std::string& source = src.empty() ? id : src;
  SecretSource secret{.id = id, .flag_value = flag_value};
  if (!fields["env"].empty()) {
    secret.variable = fields["env"];
  } else if (type == "env" || id_names_a_variable) {
    secret.variable = source;
  } else {
    secret.file = source;
  }
  return secret;
}

std::string SecretSource::read() const {
  if (!variable.empty()) return environment_variable(variable).value_or("");
  if (::access(file.c_str(), R_OK) != 0 || fs::is_directory(file)) {
    throw Error(Fault::Input, "the secret " + quote(id) + " cannot be read from " + quote(file.string()))
        .remedy("write --secret " + kSecretShape);
  }
  return read_file(file, kLargestSecret);
}

SshSource SshSource::parse(const std::string& flag_value) {
  const auto [id, paths] = cut(flag_value, '=');
  if (id.empty()) throw malformed_flag("--ssh", flag_value, "default, or ID=SOCKET or ID=KEY,...");
  return {id, split(paths.value_or(""), ','), flag_value};
}

}  // namespace slipway::driver
