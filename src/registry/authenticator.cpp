#include "registry/authenticator.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/base64.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "net/address.hpp"

namespace slipway::registry {
namespace {

// Null unless the body is JSON.
Json json_body(net::Response& response) {
  try {
    return parse_json(response.body->read_all(kMiB, "the answer"), "the answer");
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    return nullptr;
  }
}

std::string text_member(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

// The distribution protocol's list of errors, or the forms that token servers use.
std::string explanation(const Json& body) {
  std::vector<std::string> parts;
  if (body.contains("errors") && body["errors"].is_array()) {
    for (const Json& error : body["errors"]) {
      const std::string message = text_member(error, "message");
      parts.push_back(message.empty() ? text_member(error, "code") : message);
      parts.push_back(text_member(error, "detail"));
    }
  }
  for (const char* key : {"message", "details", "error", "error_description"})
    parts.push_back(text_member(body, key));
  std::erase(parts, "");
  return join(parts, "; ");
}

std::string basic_secret(const Credentials& credentials) {
  return to_base64(credentials.user + ":" + credentials.password);
}

}  // namespace

const std::optional<Credentials>& Authenticator::credentials() {
  return credentials_.get([this] {
    std::optional<Credentials> found = find_();
    if (found)
      secrets_.insert({found->password, found->identity_token, found->registry_token, basic_secret(*found)});
    return found;
  });
}

std::string Authenticator::header(const Scopes& scopes) {
  const std::lock_guard lock(mutex_);
  if (!challenge_) return "";
  const std::optional<Credentials>& known = credentials();
  if (known && !known->registry_token.empty()) return "Bearer " + known->registry_token;
  if (challenge_->scheme == Challenge::Scheme::Basic) return known ? "Basic " + basic_secret(*known) : "";
  Token& token = tokens_[scopes];
  if (token.value.empty() || std::chrono::steady_clock::now() >= token.renew_at) renew(token, scopes);
  return "Bearer " + token.value;
}

bool Authenticator::challenged(const net::Response& response, const Scopes& scopes, const std::string& sent) {
  const std::lock_guard lock(mutex_);
  const std::optional<Challenge> challenge = Challenge::of(response.headers);
  if (!challenge) return false;
  if (challenge->scheme == Challenge::Scheme::Bearer) {
    const std::string realm = challenge->parameter("realm");
    const net::Origin registry = net::Origin::of(response.url);
    const bool may_be_plain = registry.scheme == "http" || net::is_loopback(registry.host);
    if (!realm.starts_with("https://") && !(may_be_plain && realm.starts_with("http://"))) {
      throw Error(Fault::Host, fmt::format("{} names {} as its token server, which is not an https URL",
                                           host_, quote(display_url(realm))));
    }
  }
  challenge_ = challenge;
  if (challenge->scheme == Challenge::Scheme::Basic) return header(scopes) != sent;
  Token& token = tokens_[scopes];
  for (const std::string& scope : split(challenge->parameter("scope"), ' ')) token.demanded.insert(scope);
  if (sent == "Bearer " + token.value) token.value.clear();  // else another thread has renewed it
  return true;
}

net::Response Authenticator::ask_token_server(const Scopes& scopes) {
  const std::optional<Credentials>& known = credentials();
  const std::string service = challenge_->parameter("service");
  net::Request request{.url = challenge_->parameter("realm")};
  const auto post = [&](const std::string& grant) {
    return client_.send({.method = "POST",
                         .url = challenge_->parameter("realm"),
                         .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                         .body = net::Body::of(fmt::format(
                             "{}&client_id=slipway&service={}&scope={}", grant, percent_encoded(service),
                             percent_encoded(join({scopes.begin(), scopes.end()}, " "))))});
  };
  if (known && !known->identity_token.empty()) {
    return post("grant_type=refresh_token&refresh_token=" + percent_encoded(known->identity_token));
  }
  if (!service.empty()) request.url = net::with_parameter(request.url, "service", service);
  for (const std::string& scope : scopes) request.url = net::with_parameter(request.url, "scope", scope);
  if (!known) return client_.send(request);
  request.url = net::with_parameter(request.url, "account", known->user);
  if (scopes.empty()) request.url += "&client_id=slipway&offline_token=true";  // a login
  request.headers = {{"Authorization", "Basic " + basic_secret(*known)}};
  net::Response response = client_.send(request);
  if (response.status != 404 && response.status != 405) return response;
  return post(fmt::format("grant_type=password&username={}&password={}", percent_encoded(known->user),
                          percent_encoded(known->password)));
}

void Authenticator::renew(Token& token, Scopes scopes) {
  scopes.insert(token.demanded.begin(), token.demanded.end());
  scopes.erase("");
  const auto asked_at = std::chrono::steady_clock::now();
  for (net::Backoff backoff(client_.limits());;) {
    net::Response response = ask_token_server(scopes);
    if (!response.ok()) {
      if (response.status == 400) response.status = 401;  // how OAuth2 refuses a grant
      const Error error = failure(response);
      throw Error(Fault::Host, std::string("cannot get a token: ") + error.what()).remedy(error.remedy());
    }
    const Json body = json_body(response);
    token.value = text_member(body, "token");
    if (token.value.empty()) token.value = text_member(body, "access_token");
    if (token.value.empty()) {
      if (body.is_null() && backoff.retries() < 2 && backoff.wait()) continue;  // it may have been cut short
      throw Error(Fault::Host, "the token server " + display_url(response.url) + " sent no token");
    }
    identity_token_ = text_member(body, "refresh_token");
    secrets_.insert({token.value, identity_token_});
    const bool tells = body.contains("expires_in") && body["expires_in"].is_number();
    const double life = std::clamp(tells ? body["expires_in"].get<double>() : 60, 1.0, 86400.0);
    token.renew_at = asked_at + std::chrono::milliseconds(static_cast<int64_t>(life * 800));
    return;
  }
}

Error Authenticator::failure(net::Response& response) {
  std::string said = explanation(json_body(response));
  const std::lock_guard lock(mutex_);
  for (const std::string& secret : secrets_) {
    if (!secret.empty()) said = replace_all(said, secret, "***");
  }
  const net::Origin origin = net::Origin::of(response.url);
  const std::string server = origin.host + (origin.port == 443 ? "" : ":" + std::to_string(origin.port));
  Error error(response.status == 404 ? Fault::Input : Fault::Host,
              fmt::format("{} answered {}{}", printable(server), response.status_text(),
                          said.empty() ? "" : ": " + printable(said.substr(0, 500))));
  const std::string login = "slipway login " + host_;
  switch (response.status) {
    case 401:
    case 403:
      return std::move(error).remedy(credentials()
                                         ? "check the name and the account's rights, or renew with " + login
                                         : "check the name; if it is private, run " + login);
    case 404: return std::move(error).remedy("check the name and the tag");
    case 413:
      return std::move(error).remedy("the registry, or a proxy before it, limits the size of a layer");
    case 429:
      return std::move(error).remedy(
          "wait, log in for a higher limit, or name a mirror in the site settings");
    default: return std::move(error).remedy(response.is_transient() ? "try again later" : "");
  }
}

std::string Authenticator::offered_identity_token() {
  const std::lock_guard lock(mutex_);
  return identity_token_;
}

}  // namespace slipway::registry
