#include "net/resume.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "net/address.hpp"

namespace slipway::net {
namespace {

// What If-Range takes; empty if the response has none.
std::string validator_of(const Response& response) {
  const std::optional<std::string> tag = response.header("ETag");
  return tag && !tag->starts_with("W/") ? *tag : response.header("Last-Modified").value_or("");
}

std::optional<uint64_t> first_byte_of(const Response& response) {
  if (response.status == 200) return 0;
  const std::string header = response.header("Content-Range").value_or("");
  std::string_view range = header;
  if (response.status != 206 || !consume_prefix(range, "bytes ")) return std::nullopt;
  return parse_number<uint64_t>(cut(range, '-').before);
}

class ResumingReader final : public Reader {
 public:
  ResumingReader(Response& first, GetAgain again, Content content, const Limits& limits)
      : again_(std::move(again)),
        backoff_(limits),
        name_(displayed(first.url)),
        size_(first.content_length()),
        validator_(content == Content::Fixed ? "" : validator_of(first)),
        compares_(content == Content::MayChange && validator_.empty()),
        body_(std::move(first.body)) {}

  size_t read(std::span<char> buffer) override {
    while (position_ != size_) {
      if (!body_) reopen();
      try {
        skip_repeated(buffer);
        const size_t count = body_->read(buffer);
        if (count == 0 && !size_) break;
        if (count == 0) throw ended_early();
        if (compares_) hash_.update({buffer.data(), count});
        position_ += count;
        backoff_.reset();
        return count;
      } catch (const NetworkError& error) {
        body_.reset();
        if (error.kind() != NetworkError::Kind::Cut || !backoff_.wait()) throw;
      }
    }
    size_ = position_;
    body_.reset();  // frees the connection
    return 0;
  }

 private:
  NetworkError ended_early() const {
    return {NetworkError::Kind::Cut, Error(Fault::Host, name_ + " ended early").remedy("try again")};
  }

  Error changed() const {
    return Error(Fault::Host, name_ + " changed while it was being downloaded").remedy("try again");
  }

  void reopen() {
    Headers range;
    if (position_ > 0 && !compares_) {
      range.emplace_back("Range", fmt::format("bytes={}-", position_));
      if (!validator_.empty()) range.emplace_back("If-Range", validator_);
    }
    Response next = again_(range);
    if (next.status == 416) next = again_({});
    const std::optional<uint64_t> start = first_byte_of(next);
    if (!start || *start > position_) {
      throw Error(Fault::Host, "cannot resume " + name_ + ": the server answered " + next.status_text());
    }
    if (!validator_.empty()) {
      const std::string validator = validator_of(next);
      if (validator != validator_ && (next.status == 200 || !validator.empty())) throw changed();
    }
    if (compares_) {
      if (!delivered_ || delivered_size_ != position_) delivered_ = hash_.finish();
      delivered_size_ = position_;
      hash_ = Sha256();
      if (next.content_length() != size_) throw changed();
    }
    repeated_ = position_ - *start;
    body_ = std::move(next.body);
  }

  void skip_repeated(std::span<char> buffer) {
    if (repeated_ == 0) return;
    Sha256 skipped;
    while (repeated_ > 0) {
      const size_t count = body_->read(buffer.first(std::min<uint64_t>(buffer.size(), repeated_)));
      if (count == 0) throw ended_early();
      repeated_ -= count;
      if (!compares_) continue;
      skipped.update({buffer.data(), count});
      hash_.update({buffer.data(), count});
    }
    if (compares_ && skipped.finish() != delivered_) throw changed();
  }

  GetAgain again_;
  Backoff backoff_;
  std::string name_;
  std::optional<uint64_t> size_;
  std::string validator_;
  // With no validator, only reading the start again and comparing its hash tells that the file is the same.
  bool compares_;
  Sha256 hash_;
  std::optional<Digest> delivered_;
  uint64_t delivered_size_ = 0;

  std::unique_ptr<Reader> body_;
  uint64_t position_ = 0;
  uint64_t repeated_ = 0;  // bytes at the start of `body_` that were delivered already
};

}  // namespace

Response resuming(Response first, GetAgain again, Content content, const Limits& limits) {
  if (first.status != 200) return first;
  auto body = std::make_unique<ResumingReader>(first, std::move(again), content, limits);
  first.body = std::move(body);
  return first;
}

}  // namespace slipway::net
