// Interprets the status and the headers of an HTTP response, and makes a request body from a string.

#include "net/http.hpp"

#include <algorithm>
#include <ctime>

#include "base/text.hpp"
#include "net/curl.hpp"

namespace slipway::net {
namespace {

// Parses a date such as "Wed, 01 Jan 2020 00:00:00 GMT". Returns nullopt for an absent or invalid date.
std::optional<time_t> parse_http_date(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const time_t time = curl().getdate(text->c_str(), nullptr);
  if (time < 0) return std::nullopt;
  return time;
}

// Covers the statuses that users are likely to see in an error. Returns null for other statuses.
const char* reason_phrase(int status) {
  switch (status) {
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 407: return "Proxy Authentication Required";
    case 408: return "Request Timeout";
    case 410: return "Gone";
    case 413: return "Content Too Large";
    case 416: return "Range Not Satisfiable";
    case 429: return "Too Many Requests";
    case 500: return "Internal Server Error";
    case 502: return "Bad Gateway";
    case 503: return "Service Unavailable";
    case 504: return "Gateway Timeout";
    case 507: return "Insufficient Storage";
    default: return nullptr;
  }
}

}  // namespace

Body Body::of(std::string text) {
  const size_t size = text.size();
  return {.size = size, .open = [text = std::move(text)] { return std::make_unique<StringReader>(text); }};
}

bool Response::is_transient() const {
  switch (status) {
    case 408:  // Request Timeout
    case 429:  // Too Many Requests
      return true;
    case 501:  // Not Implemented
    case 505:  // HTTP Version Not Supported
    case 507:  // Insufficient Storage
      return false;
    default: return status / 100 == 5;
  }
}

std::string Response::status_text() const {
  const char* phrase = reason_phrase(status);
  if (phrase == nullptr) return std::to_string(status);
  return std::to_string(status) + " " + phrase;
}

std::optional<std::string> Response::header(std::string_view name) const {
  const std::string wanted_name = lower(name);
  for (const auto& [header_name, value] : headers) {
    if (lower(header_name) == wanted_name) return value;
  }
  return std::nullopt;
}

bool Response::is_gzip_encoded() const { return lower(header("Content-Encoding").value_or("")) == "gzip"; }

std::optional<uint64_t> Response::content_length() const {
  return parse_number<uint64_t>(header("Content-Length").value_or(""));
}

std::optional<int64_t> Response::last_modified() const {
  // Callers convert the time to nanoseconds, and a much later time would overflow an int64_t.
  constexpr time_t kLatestTime = 9'000'000'000;
  const std::optional<time_t> time = parse_http_date(header("Last-Modified"));
  if (!time || *time > kLatestTime) return std::nullopt;
  return *time;
}

// The header holds either a number of seconds or a date.
std::optional<Seconds> Response::retry_after() const {
  const std::optional<std::string> text = header("Retry-After");
  if (!text) return std::nullopt;
  if (const std::optional<uint32_t> seconds = parse_number<uint32_t>(*text)) return Seconds(*seconds);

  const std::optional<time_t> retry_time = parse_http_date(text);
  if (!retry_time) return std::nullopt;
  // The server's clock may differ from this host's clock, so the delay is counted from the Date header.
  const time_t server_time = parse_http_date(header("Date")).value_or(std::time(nullptr));
  return Seconds(std::max<time_t>(0, *retry_time - server_time));
}

}  // namespace slipway::net
