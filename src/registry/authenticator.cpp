// Produces the Authorization header for requests to a registry, and turns the registry's refusals into errors
// that show no secrets. Authentication works as follows:
//
//   1. The client sends its first request without credentials.
//   2. The registry answers 401, with a challenge in the WWW-Authenticate header.
//   3. After a Basic challenge, the client adds the user name and the password to every request.
//   4. A Bearer challenge names a token server. The client asks that server for a short-lived token with the
//      scopes that the request needs, and adds the token to the request.
//      Even an anonymous pull of a public image may need a token.
//
// Token servers speak two protocols: Docker's GET with basic authentication, and OAuth2's POST.

#include "registry/authenticator.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "net/address.hpp"
#include "registry/http_status.hpp"
#include "registry/json_response.hpp"

namespace slipway::registry {
namespace {

// Docker's token specification defines the default, for a response without "expires_in".
// The bounds protect against absurd values from the server.
constexpr double kDefaultTokenSeconds = 60;
constexpr double kMinTokenSeconds = 1;
constexpr double kMaxTokenSeconds = 24 * 60 * 60;

// A token is renewed after this part of its lifetime.
// A larger part saves token requests, but more requests then arrive with a token that has just expired.
constexpr double kRenewalFraction = 0.8;

// Credentials are looked up again after this long. A shorter time runs a slow helper more often, and a longer
// time lets more uploads start with a password that is about to expire.
constexpr std::chrono::minutes kCredentialsLifetime{5};

// A token response that is not JSON may have been truncated, so the request is retried this many times.
constexpr unsigned kMaxTokenRetries = 2;

// An error message quotes at most this many bytes of the server's explanation.
constexpr size_t kMaxExplanationSize = 500;

std::string basic_auth_value(const Credentials& credentials) {
  return to_base64(credentials.user + ":" + credentials.password);
}

// How long the token in `token_response` may be used before renewal, counted from when it was requested.
std::chrono::milliseconds renewal_interval(const Json& token_response) {
  double lifetime = kDefaultTokenSeconds;
  if (token_response.contains("expires_in") && token_response["expires_in"].is_number()) {
    lifetime = token_response["expires_in"].get<double>();
  }
  lifetime = std::clamp(lifetime, kMinTokenSeconds, kMaxTokenSeconds);
  return std::chrono::duration_cast<std::chrono::milliseconds>(net::Seconds(lifetime * kRenewalFraction));
}

// "HOST:PORT" for a message. The default port of HTTPS is omitted.
std::string server_name(const std::string& url) {
  constexpr uint16_t kHttpsPort = 443;
  const net::Origin origin = net::Origin::of(url);
  if (origin.port == kHttpsPort) return origin.host;
  return fmt::format("{}:{}", origin.host, origin.port);
}

}  // namespace

std::string Authenticator::authorization(const Scopes& scopes) {
  const std::lock_guard lock(mutex_);
  if (!challenge_) return "";

  const std::optional<Credentials>& account = credentials();
  if (account && !account->registry_token.empty()) return "Bearer " + account->registry_token;
  if (challenge_->scheme == Challenge::Scheme::Basic) {
    if (!account) return "";
    return "Basic " + basic_auth_value(*account);
  }

  Token& token = tokens_[scopes];
  const bool needs_renewal = token.value.empty() || std::chrono::steady_clock::now() >= token.renew_at;
  if (needs_renewal) renew_token(token, scopes);
  return "Bearer " + token.value;
}

bool Authenticator::handle_challenge(const net::Response& response, const Scopes& scopes,
                                     const std::string& rejected_authorization) {
  const std::lock_guard lock(mutex_);
  const std::optional<Challenge> challenge = Challenge::from_headers(response.headers);
  if (!challenge) return false;
  if (challenge->scheme == Challenge::Scheme::Bearer) check_token_server(*challenge, response.url);
  challenge_ = challenge;

  // Sending a rejected password again cannot help.
  if (challenge->scheme == Challenge::Scheme::Basic) return authorization(scopes) != rejected_authorization;

  Token& token = tokens_[scopes];
  for (const std::string& scope : split(challenge->parameter("scope"), ' ')) {
    token.challenge_scopes.insert(scope);
  }
  // Discard only the rejected token. Another thread may have renewed the token in the meantime.
  if (rejected_authorization == "Bearer " + token.value) token.value.clear();
  return true;
}

std::string Authenticator::issued_identity_token() {
  const std::lock_guard lock(mutex_);
  return issued_identity_token_;
}

unsigned Authenticator::credentials_version() {
  const std::lock_guard lock(mutex_);
  return credentials_version_;
}

bool Authenticator::replace_denied_credentials(unsigned denied_version) {
  // The first lookup happened during the denied request, so another lookup would find nothing newer.
  if (denied_version == 0) return false;

  // Another thread may have replaced the credentials in the meantime.
  const std::lock_guard lock(mutex_);
  if (credentials_version_ == denied_version) look_up_credentials();
  return credentials_version_ != denied_version;
}

const std::optional<Credentials>& Authenticator::credentials() {
  if (credentials_version_ == 0) look_up_credentials();
  if (std::chrono::steady_clock::now() - looked_up_at_ < kCredentialsLifetime) return credentials_;

  try {
    look_up_credentials();
  } catch (const Error& error) {
    // The old credentials may still be valid. If they are denied, the next lookup reports the helper's error.
    if (error.fault() == Fault::Interrupted) throw;
  }
  return credentials_;
}

void Authenticator::look_up_credentials() {
  looked_up_at_ = std::chrono::steady_clock::now();
  const std::optional<Credentials> account = lookup_();
  if (credentials_version_ > 0 && account == credentials_) return;

  credentials_ = account;
  ++credentials_version_;
  for (auto& [scopes, token] : tokens_) token.value.clear();
  if (account) {
    secrets_.insert(
        {account->password, account->identity_token, account->registry_token, basic_auth_value(*account)});
  }
}

// The password goes to the token server, so a remote registry with TLS must not name a server without TLS.
void Authenticator::check_token_server(const Challenge& challenge, const std::string& registry_url) const {
  const std::string realm = challenge.parameter("realm");
  const net::Origin registry = net::Origin::of(registry_url);
  const bool allows_http = registry.scheme == "http" || net::is_loopback(registry.host);
  if (realm.starts_with("https://")) return;
  if (realm.starts_with("http://") && allows_http) return;

  throw Error(Fault::Host, fmt::format("{} names {} as its token server, which is not an https URL", host_,
                                       quote(display_url(realm))));
}

void Authenticator::renew_token(Token& token, Scopes scopes) {
  scopes.insert(token.challenge_scopes.begin(), token.challenge_scopes.end());
  scopes.erase("");

  const auto requested_at = std::chrono::steady_clock::now();
  net::Backoff backoff(client_.limits());
  while (true) {
    net::Response response = request_token(scopes);
    if (!response.ok()) throw token_request_error(response);

    // Docker's protocol calls the member "token", and OAuth2 calls the member "access_token".
    const Json body = read_json_body(response);
    token.value = string_member(body, "token");
    if (token.value.empty()) token.value = string_member(body, "access_token");

    if (!token.value.empty()) {
      issued_identity_token_ = string_member(body, "refresh_token");
      secrets_.insert({token.value, issued_identity_token_});
      token.renew_at = requested_at + renewal_interval(body);
      return;
    }

    const bool may_retry = body.is_null() && backoff.retries() < kMaxTokenRetries;
    if (!may_retry || !backoff.wait()) {
      throw Error(Fault::Host, "the token server " + display_url(response.url) + " sent no token");
    }
  }
}

net::Response Authenticator::request_token(const Scopes& scopes) {
  const std::optional<Credentials>& account = credentials();

  // An identity token is an OAuth2 refresh token that a login saved, so only OAuth2 can redeem it.
  if (account && !account->identity_token.empty()) {
    const std::string refresh_token = percent_encoded(account->identity_token);
    return post_oauth2_grant("grant_type=refresh_token&refresh_token=" + refresh_token, scopes);
  }

  std::string url = challenge_->parameter("realm");
  const std::string service = challenge_->parameter("service");
  if (!service.empty()) url = net::with_parameter(url, "service", service);
  for (const std::string& scope : scopes) url = net::with_parameter(url, "scope", scope);
  if (!account) return client_.send({.url = url});

  // A login asks for an identity token, which can be saved in place of the password.
  url = net::with_parameter(url, "account", account->user);
  const bool is_login = scopes.empty();
  if (is_login) url += "&client_id=slipway&offline_token=true";

  net::Response response =
      client_.send({.url = url, .headers = {{"Authorization", "Basic " + basic_auth_value(*account)}}});
  const bool supports_get = response.status != kNotFound && response.status != kMethodNotAllowed;
  if (supports_get) return response;

  const std::string grant = fmt::format("grant_type=password&username={}&password={}",
                                        percent_encoded(account->user), percent_encoded(account->password));
  return post_oauth2_grant(grant, scopes);
}

// `grant` holds the form fields that identify the user, already percent-encoded.
net::Response Authenticator::post_oauth2_grant(const std::string& grant, const Scopes& scopes) const {
  const std::string service = percent_encoded(challenge_->parameter("service"));
  const std::string scope = percent_encoded(join({scopes.begin(), scopes.end()}, " "));
  const std::string form = fmt::format("{}&client_id=slipway&service={}&scope={}", grant, service, scope);
  return client_.send({.method = "POST",
                       .url = challenge_->parameter("realm"),
                       .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                       .body = net::Body::of(form)});
}

ResponseError Authenticator::token_request_error(net::Response& response) {
  // OAuth2 rejects wrong credentials with status 400, but the user needs the remedy for status 401.
  if (response.status == kBadRequest) response.status = kUnauthorized;
  const Error error = error_for(response);
  const std::string cause = std::string("cannot get a token: ") + error.what();
  return {response.status, Error(Fault::Host, cause).remedy(error.remedy())};
}

ResponseError Authenticator::error_for(net::Response& response) {
  std::string explanation = error_explanation(read_json_body(response));

  const std::lock_guard lock(mutex_);
  for (const std::string& secret : secrets_) {
    if (!secret.empty()) explanation = replace_all(explanation, secret, "***");
  }

  std::string message = printable(server_name(response.url)) + " answered " + response.status_text();
  if (!explanation.empty()) message += ": " + printable(explanation.substr(0, kMaxExplanationSize));

  const Fault fault = response.status == kNotFound ? Fault::Input : Fault::Host;
  return {response.status, Error(fault, message).remedy(remedy_for(response))};
}

std::string Authenticator::remedy_for(const net::Response& response) {
  const int status = response.status;
  if (is_denial(status)) {
    const std::string login = "slipway login " + host_;
    if (credentials()) return "check the image name and the account's rights, or renew with " + login;
    return "check the image name; if the repository is private, run " + login;
  }
  if (status == kNotFound) return "check the name and the tag";
  if (status == kContentTooLarge) return "the registry or its reverse proxy limits the size of a layer";
  if (status == kTooManyRequests) {
    return "wait, log in for a higher rate limit, or name a mirror in the site settings";
  }
  if (response.is_transient()) return "try again later";
  return "";
}

}  // namespace slipway::registry
