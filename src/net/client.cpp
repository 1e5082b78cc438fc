// The HTTP client's policy on top of single libcurl transfers: follows redirects without passing credentials
// to another origin, retries transient failures with backoff, and makes downloads resumable.

#include "net/client.hpp"

#include <fmt/core.h>

#include <atomic>

#include "base/once.hpp"
#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "net/address.hpp"
#include "net/resume.hpp"
#include "net/transfer.hpp"

namespace slipway::net {
namespace {

// Ends a redirect loop. Go's HTTP client, which BuildKit uses, also stops at ten.
constexpr int kMaxRedirects = 10;

std::string host_and_port(const std::string& url) {
  const Origin origin = Origin::of(url);
  return fmt::format("{}:{}", origin.host, origin.port);
}

// 307 and 308 ask for the same request at another URL.
// 301, 302 and 303 would turn an upload into a GET, so they are followed only for requests that read.
bool is_followable_redirect(int status, const std::string& method) {
  if (status == 307 || status == 308) return true;
  const bool is_read = method == "GET" || method == "HEAD";
  return is_read && status >= 301 && status <= 303;
}

template <class Predicate>
void remove_headers(Request& request, const Predicate& matches_lower_case_name) {
  std::erase_if(request.headers, [&](const auto& header) {
    const auto& [name, value] = header;
    return matches_lower_case_name(lower(name));
  });
}

void drop_credentials(Request& request) {
  remove_headers(request,
                 [](const std::string& name) { return name == "authorization" || name == "cookie"; });
  request.netrc.clear();
}

// If `response` is a redirect to follow, points `request` at the new URL and returns true.
bool follow_redirect(const Response& response, Request& request) {
  const std::optional<std::string> location = response.header("Location");
  if (!location || !is_followable_redirect(response.status, request.method)) return false;

  std::string next_url;
  try {
    next_url = resolve_url(request.url, *location);
  } catch (const Error& error) {
    // The server supplied the bad URL, so the error is not the user's fault.
    throw Error(Fault::Host,
                "cannot follow the redirect of " + display_url(request.url) + ": " + error.what());
  }

  if (Origin::of(next_url) != Origin::of(request.url)) {
    // The POST body of a request for a registry token holds a password, which must not go to another origin.
    const bool has_form = request.method == "POST" && request.body.size > 0;
    if (has_form) return false;
    drop_credentials(request);
  }
  request.url = next_url;
  return true;
}

}  // namespace

struct Client::SharedState {
  site::Settings settings;
  Limits limits;
  Trust trust = Trust::VerifyCertificate;
  std::shared_ptr<ConnectionPool> pool = std::make_shared<ConnectionPool>();
  PerKey<std::string, std::atomic<bool>> server_has_answered;  // by host_and_port()
};

Client::Client(const site::Settings& settings, const Limits& limits, Trust trust)
    : state_(std::make_shared<SharedState>()) {
  state_->settings = settings;
  state_->limits = limits;
  state_->trust = trust;
}

const Limits& Client::limits() const { return state_->limits; }

Response Client::download(const Request& request) const {
  // The lambda holds a copy of the client, because the body may outlive this object.
  const auto request_again = [client = *this, request](const Headers& range_headers) {
    // A conditional header such as If-None-Match could give 304 in place of the missing bytes.
    Request retry = request;
    remove_headers(retry, [](const std::string& name) { return name.starts_with("if-"); });
    retry.headers.insert(retry.headers.end(), range_headers.begin(), range_headers.end());
    return client.send(retry);
  };
  return resuming(send(request), request_again, ContentStability::MayChange, limits());
}

Response Client::get(const std::string& url, const Headers& headers) const {
  return download({.url = url, .headers = headers});
}

Response Client::send(const Request& request) const {
  return with_retries(request.url, [&] { return send_once(request); });
}

Response Client::send_once(Request request) const {
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    Response response =
        start_transfer(request, state_->settings, state_->trust, limits().timeout, state_->pool);
    state_->server_has_answered[host_and_port(request.url)] = true;
    if (!follow_redirect(response, request)) return response;
  }
  throw Error(Fault::Host,
              fmt::format("{} exceeds the limit of {} redirects", display_url(request.url), kMaxRedirects));
}

Response Client::with_retries(const std::string& url, const std::function<Response()>& attempt) const {
  Backoff backoff(limits());
  while (true) {
    try {
      Response response = attempt();
      if (!response.is_transient()) return response;
      if (!backoff.wait(response.retry_after())) return response;
    } catch (const NetworkError& error) {
      if (!recover(error, url, backoff)) throw;
    }
  }
}

bool Client::recover(const NetworkError& error, const std::string& url, Backoff& backoff) const {
  if (error.kind() == NetworkError::Kind::ConnectionLost) return backoff.wait();
  if (error.kind() != NetworkError::Kind::Unreachable) return false;

  // A server that has never answered gets only one retry.
  // A wrong address is then more likely than an unreliable network, and the user should hear of it soon.
  const bool deserves_retry = backoff.retries() == 0 || state_->server_has_answered[host_and_port(url)];
  return deserves_retry && backoff.wait();
}

}  // namespace slipway::net
