// Finds the secrets in an environment variable, by the variable's name or by credentials in a URL.

#include "engine/run/variable_secrets.hpp"

#include <re2/re2.h>

#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::engine {
namespace {

// Matches names such as DB_PASSWORD, HF_TOKEN and WANDB_API_KEY. Only upper-case names match.
bool is_credential_variable_name(const std::string& name) {
  static const RE2 credential_name("PASSWORD|TOKEN|SECRET|_KEY$|CONNECTION_STRING");
  return RE2::PartialMatch(name, credential_name);
}

}  // namespace

std::vector<std::string> secrets_in_variable(const std::string& variable) {
  const auto [name, value] = cut(variable, '=');
  if (!value) return {};
  if (is_credential_variable_name(name)) return {*value};

  // A proxy is often written without a scheme, as in "me:password@proxy:3128".
  const bool has_scheme = value->find("://") != std::string::npos;
  const Url url(has_scheme ? *value : "http://" + *value);
  return url.secrets();
}

}  // namespace slipway::engine
