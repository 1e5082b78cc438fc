// Wraps the body of an HTTP response in a reader that sends a new request when the connection breaks, and
// continues the download where it stopped.
//
// The new request asks for the missing bytes with "Range: bytes=N-". A server that supports ranges answers
// 206 and sends only those bytes. Another server answers 200 and sends the whole file, and the reader skips
// the bytes that it has already delivered.
//
// The file may have changed between the two requests. HTTP's guard is a "validator": an ETag or a
// Last-Modified date that identifies the version. With the validator in If-Range, the server sends a range
// only if the version is unchanged. If the server gave no validator, the reader downloads the file from the
// start, and compares the hash of the repeated bytes with the hash of the delivered bytes.

#include "net/resume.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/url_masking.hpp"

namespace slipway::net {
namespace {

constexpr int kStatusOk = 200;
constexpr int kStatusPartialContent = 206;
constexpr int kStatusRangeNotSatisfiable = 416;

// Returns an empty string if the response has no validator. If-Range does not allow a weak ETag, W/"...".
std::string validator_of(const Response& response) {
  const std::optional<std::string> etag = response.header("ETag");
  if (etag && !etag->starts_with("W/")) return *etag;
  return response.header("Last-Modified").value_or("");
}

// The offset in the file at which the body starts. Returns nullopt if the body is not a part of the file.
std::optional<uint64_t> body_offset(const Response& response) {
  if (response.status == kStatusOk) return 0;
  if (response.status != kStatusPartialContent) return std::nullopt;

  // The header has the form "bytes FIRST-LAST/SIZE".
  const std::string header = response.header("Content-Range").value_or("");
  std::string_view range = header;
  if (!consume_prefix(range, "bytes ")) return std::nullopt;
  return parse_number<uint64_t>(cut(range, '-').before);
}

class ResumingReader final : public Reader {
 public:
  // Takes the body out of `response`.
  ResumingReader(Response& response, RequestAgain request_again, ContentStability content,
                 const Limits& limits)
      : request_again_(std::move(request_again)),
        backoff_(limits),
        shown_url_(display_url(response.url)),
        file_size_(response.content_length()),
        body_(std::move(response.body)) {
    if (content == ContentStability::MayChange) {
      validator_ = validator_of(response);
      compares_hashes_ = validator_.empty();
    }
  }

  size_t read(std::span<char> buffer) override {
    while (position_ != file_size_) {
      if (!body_) reconnect();
      try {
        const size_t count = read_new_bytes(buffer);
        if (count > 0) return count;
        file_size_ = position_;
      } catch (const NetworkError& error) {
        body_.reset();
        if (error.kind() != NetworkError::Kind::ConnectionLost || !backoff_.wait()) throw;
      }
    }
    body_.reset();  // returns the connection to the pool
    return 0;
  }

 private:
  NetworkError ended_early_error() const {
    return {NetworkError::Kind::ConnectionLost,
            Error(Fault::Host, shown_url_ + " ended early").remedy("try again")};
  }

  Error file_changed_error() const {
    return Error(Fault::Host, shown_url_ + " changed while it was being downloaded").remedy("try again");
  }

  // Returns 0 only at the end of a file of unknown size.
  size_t read_new_bytes(std::span<char> buffer) {
    if (bytes_to_skip_ > 0) skip_repeated_bytes(buffer);

    const size_t count = body_->read(buffer);
    if (count == 0 && file_size_) throw ended_early_error();
    if (compares_hashes_) running_hash_.update({buffer.data(), count});
    position_ += count;
    backoff_.reset();
    return count;
  }

  // `scratch` receives the discarded bytes.
  void skip_repeated_bytes(std::span<char> scratch) {
    Sha256 repeated_hash;
    while (bytes_to_skip_ > 0) {
      const size_t count = body_->read(scratch.first(std::min<uint64_t>(scratch.size(), bytes_to_skip_)));
      if (count == 0) throw ended_early_error();
      bytes_to_skip_ -= count;
      if (compares_hashes_) {
        repeated_hash.update({scratch.data(), count});
        running_hash_.update({scratch.data(), count});
      }
    }
    if (compares_hashes_ && repeated_hash.finish() != delivered_digest_) throw file_changed_error();
  }

  Headers range_headers() const {
    Headers headers;
    if (position_ == 0 || compares_hashes_) return headers;
    headers.emplace_back("Range", fmt::format("bytes={}-", position_));
    if (!validator_.empty()) headers.emplace_back("If-Range", validator_);
    return headers;
  }

  void reconnect() {
    Response response = request_again_(range_headers());
    if (response.status == kStatusRangeNotSatisfiable) response = request_again_({});

    const std::optional<uint64_t> offset = body_offset(response);
    if (!offset || *offset > position_) {
      throw Error(Fault::Host,
                  "cannot resume " + shown_url_ + ": the server answered " + response.status_text());
    }
    if (!validator_.empty()) check_validator(response);
    if (compares_hashes_) start_hash_comparison(response);

    bytes_to_skip_ = position_ - *offset;
    body_ = std::move(response.body);
  }

  void check_validator(const Response& response) const {
    const std::string validator = validator_of(response);
    // A 206 answer to If-Range already confirms the version, and need not repeat the validator.
    if (response.status != kStatusOk && validator.empty()) return;
    if (validator != validator_) throw file_changed_error();
  }

  void start_hash_comparison(const Response& response) {
    // If the last connection broke during the skip, `running_hash_` is incomplete. The earlier digest is then
    // still right, because no new byte was delivered.
    const bool has_delivered_more = !delivered_digest_ || delivered_digest_size_ != position_;
    if (has_delivered_more) delivered_digest_ = running_hash_.finish();
    delivered_digest_size_ = position_;
    running_hash_ = Sha256();

    if (response.content_length() != file_size_) throw file_changed_error();
  }

  RequestAgain request_again_;
  Backoff backoff_;
  std::string shown_url_;
  std::optional<uint64_t> file_size_;  // nullopt until the end, if the server sent no Content-Length

  std::unique_ptr<Reader> body_;  // null while disconnected
  uint64_t position_ = 0;         // the number of bytes delivered to the consumer
  uint64_t bytes_to_skip_ = 0;    // bytes at the start of `body_` that were already delivered

  // A change of the file is detected by the validator, or else by hashes.
  // ContentStability::Fixed uses neither.
  std::string validator_;
  bool compares_hashes_ = false;
  Sha256 running_hash_;                     // of all bytes read from the current `body_`
  std::optional<Digest> delivered_digest_;  // of the first `delivered_digest_size_` delivered bytes
  uint64_t delivered_digest_size_ = 0;
};

}  // namespace

Response resuming(Response response, RequestAgain request_again, ContentStability content,
                  const Limits& limits) {
  if (response.status != kStatusOk) return response;
  auto resuming_body = std::make_unique<ResumingReader>(response, std::move(request_again), content, limits);
  response.body = std::move(resuming_body);
  return response;
}

}  // namespace slipway::net
