#include "net/client.hpp"

#include <atomic>

#include "base/once.hpp"
#include "base/text.hpp"
#include "net/address.hpp"
#include "net/resume.hpp"
#include "net/transfer.hpp"

namespace slipway::net {
namespace {

constexpr int kMostRedirects = 10;

std::string server_of(const std::string& url) {
  const Origin origin = Origin::of(url);
  return origin.host + ":" + origin.port;
}

// Turns the request into the one that the response asks for, if it asks for any.
bool follow_redirect(const Response& response, Request& request) {
  const std::optional<std::string> location = response.header("Location");
  const bool reads = request.method == "GET" || request.method == "HEAD";
  const bool keeps_method = response.status == 307 || response.status == 308;
  if (!location || !(keeps_method || (reads && response.status >= 301 && response.status <= 303)))
    return false;
  std::string next;
  try {
    next = resolve_url(request.url, *location);
  } catch (const Error& error) {
    throw Error(Fault::Host, "cannot follow the redirect of " + displayed(request.url) + ": " + error.what());
  }
  if (Origin::of(next) != Origin::of(request.url)) {
    if (request.method == "POST" && request.body.size > 0) return false;  // a form may hold credentials too
    std::erase_if(request.headers, [](const auto& header) {
      return lower(header.first) == "authorization" || lower(header.first) == "cookie";
    });
  }
  request.url = next;
  return true;
}

}  // namespace

struct Client::Shared {
  site::Settings settings;
  Limits limits;
  Trust trust = Trust::Authorities;
  std::shared_ptr<ConnectionPool> pool = std::make_shared<ConnectionPool>();
  PerKey<std::string, std::atomic<bool>> has_answered;
};

Client::Client(const site::Settings& settings, const Limits& limits, Trust trust)
    : shared_(std::make_shared<Shared>()) {
  shared_->settings = settings;
  shared_->limits = limits;
  shared_->trust = trust;
}

const Limits& Client::limits() const { return shared_->limits; }

Response Client::send_once(Request request) const {
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    Response response =
        start_transfer(request, shared_->settings, shared_->trust, limits().stall, shared_->pool);
    shared_->has_answered[server_of(request.url)] = true;
    if (!follow_redirect(response, request)) return response;
  }
  throw Error(Fault::Host, displayed(request.url) + " passes the limit of 10 redirects");
}

bool Client::recover(const NetworkError& error, const std::string& url, Backoff& backoff) const {
  if (error.kind() == NetworkError::Kind::Cut) return backoff.wait();
  return error.kind() == NetworkError::Kind::Unreachable &&
         (backoff.retries() == 0 || shared_->has_answered[server_of(url)]) && backoff.wait();
}

Response Client::send(const Request& request) const {
  return with_retries(request.url, [&] { return send_once(request); });
}

Response Client::with_retries(const std::string& url, const std::function<Response()>& attempt) const {
  for (Backoff backoff(limits());;) {
    try {
      Response response = attempt();
      if (!response.is_transient() || !backoff.wait(response.retry_after())) return response;
    } catch (const NetworkError& error) {
      if (!recover(error, url, backoff)) throw;
    }
  }
}

Response Client::get(const std::string& url, const Headers& headers) const {
  const auto again = [client = *this, url, headers](const Headers& range) {
    Request request{.url = url, .headers = headers};
    std::erase_if(request.headers, [](const auto& header) { return lower(header.first).starts_with("if-"); });
    request.headers.insert(request.headers.end(), range.begin(), range.end());
    return client.send(request);
  };
  return resuming(send({.url = url, .headers = headers}), again, Content::MayChange, limits());
}

}  // namespace slipway::net
