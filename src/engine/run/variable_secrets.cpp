#include "engine/run/variable_secrets.hpp"

#include <re2/re2.h>

#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::engine {

std::vector<std::string> secrets_in(const std::string& variable) {
  static const RE2 secret_name("PASSWORD|TOKEN|SECRET|_KEY$|CONNECTION_STRING");
  const auto [name, value] = cut(variable, '=');
  if (!value) return {};
  return RE2::PartialMatch(name, secret_name)
             ? std::vector{*value}
             : Url(value->find("://") == std::string::npos ? "http://" + *value : *value).secrets();
}

}  // namespace slipway::engine
