#include "registry/upload.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "base/url_masking.hpp"
#include "net/address.hpp"

namespace slipway::registry {
namespace {

constexpr uint64_t kSmallestChunk = 8 * kMiB;  // registries on object stores need 5
constexpr uint64_t kLargestChunk = 128 * kMiB;
// Bytes a second that a registry verifies or copies before it answers.
constexpr double kSlowestCommit = 20e6;

std::string upload_location(const net::Response& response) {
  const std::optional<std::string> location = response.header("Location");
  if (!location) throw Error(Fault::Host, display_url(response.url) + " did not say where to upload");
  return net::resolve_url(response.url, *location);
}

// Parts of a blob. It is opened again only to go back.
class BlobParts {
 public:
  BlobParts(image::BlobSource& source, const image::Descriptor& blob) : source_(source), blob_(blob) {}

  net::Body body(uint64_t start, uint64_t end) {
    return {end - start, [this, start, end] { return std::make_unique<Part>(*this, start, end); }};
  }

 private:
  class Part final : public Reader {
   public:
    Part(BlobParts& parts, uint64_t start, uint64_t end) : parts_(parts), start_(start), end_(end) {
      if (parts_.data_ && parts_.position_ <= start) return;
      parts_.data_ = parts_.source_.open(parts_.blob_);
      parts_.position_ = 0;
    }

    size_t read(std::span<char> buffer) override {
      while (parts_.position_ < start_) parts_.read_up_to(start_, buffer);
      return parts_.position_ == end_ ? 0 : parts_.read_up_to(end_, buffer);
    }

   private:
    BlobParts& parts_;
    uint64_t start_;
    uint64_t end_;
  };

  size_t read_up_to(uint64_t end, std::span<char> buffer) {
    const size_t count = data_->read(buffer.first(std::min<uint64_t>(buffer.size(), end - position_)));
    if (count == 0)
      throw Error(Fault::Input, "the blob " + blob_.digest.str() + " is shorter than its manifest says");
    position_ += count;
    return count;
  }

  image::BlobSource& source_;
  const image::Descriptor& blob_;
  std::unique_ptr<Reader> data_;
  uint64_t position_ = 0;
};

class Sender {
 public:
  Sender(Upload& upload, const image::Descriptor& blob, image::BlobSource& source)
      : upload_(upload),
        blob_(blob),
        parts_(source, blob),
        backoff_(upload.server.client().limits()),
        chunk_size_(std::clamp(blob.size / 16, kSmallestChunk, kLargestChunk)) {}

  void run(const std::function<bool()>& has_arrived) {
    for (;;) {
      if (upload_.location.empty()) start();
      chunk_size_ = std::max(chunk_size_, upload_.least_chunk);
      const bool chunked = failed_ && takes_chunks_ && blob_.size > chunk_size_;
      try {
        net::Response response = chunked ? send_chunks() : finish(parts_.body(0, blob_.size));
        if (response.ok()) return;
        recover(response, chunked);
      } catch (const net::NetworkError& error) {
        if (!upload_.server.client().recover(error, upload_.location, backoff_)) throw;
      }
      failed_ = true;
      if (has_arrived()) return;
      find_offset();
    }
  }

 private:
  void start() {
    net::Response response = upload_.begin();
    if (!response.ok()) throw upload_.server.failure(response);
    offset_ = 0;
  }

  net::Response transmit(const std::string& method, const std::string& url, net::Body body,
                         net::Headers headers) {
    headers.emplace_back("Content-Type", "application/octet-stream");
    const net::Seconds patience(static_cast<double>(method == "PUT" ? blob_.size : body.size) /
                                kSlowestCommit);
    return upload_.server.send_once({method, url, std::move(headers), std::move(body), patience},
                                    upload_.scopes);
  }

  net::Response finish(net::Body rest) {
    return transmit("PUT", net::with_parameter(upload_.location, "digest", blob_.digest.str()),
                    std::move(rest), {});
  }

  net::Response send_chunks() {
    while (offset_ < blob_.size) {
      const uint64_t end = offset_ + std::min(chunk_size_, blob_.size - offset_);
      net::Response response = transmit("PATCH", upload_.location, parts_.body(offset_, end),
                                        {{"Content-Range", fmt::format("{}-{}", offset_, end - 1)}});
      if (!response.ok()) return response;
      if (response.header("Location")) upload_.location = upload_location(response);
      offset_ = end;
      if (offset_ > furthest_) backoff_.reset();
      furthest_ = std::max(furthest_, offset_);
    }
    return finish({});
  }

  // Pauses, or throws if the refusal is final.
  void recover(net::Response& response, bool chunked) {
    const int status = response.status;
    const bool refuses_chunks = chunked && (status == 400 || status == 405 || status == 501);
    if (refuses_chunks) takes_chunks_ = false;
    // The upload has expired or lost its place; or, for the whole blob, the token's life or a proxy's limit
    // was too small.
    const bool curable = status == 404 || status == 416 || refuses_chunks ||
                         ((status == 401 || status == 413) && !failed_ && blob_.size > chunk_size_);
    if ((curable || response.is_transient()) && backoff_.wait(response.retry_after())) return;
    const Error error = upload_.server.failure(response);
    upload_.cancel();
    throw Error(Fault::Host, error.what()).remedy(status == 404 ? "try again" : error.remedy());
  }

  // Asks how much has arrived. Where that is unclear, the upload starts anew.
  void find_offset() {
    if (takes_chunks_ && blob_.size > chunk_size_) {
      const net::Response response = upload_.server.send({.url = upload_.location}, upload_.scopes);
      const auto last =
          parse_number<uint64_t>(cut(response.header("Range").value_or(""), '-').after.value_or(""));
      // "0-0" stands for no byte as well as for one.
      if (response.ok() && last && *last > 0 && *last < blob_.size) {
        if (response.header("Location")) upload_.location = upload_location(response);
        offset_ = *last + 1;
        return;
      }
    }
    upload_.cancel();
  }

  Upload& upload_;
  const image::Descriptor& blob_;
  BlobParts parts_;
  net::Backoff backoff_;
  uint64_t chunk_size_;
  uint64_t offset_ = 0;
  uint64_t furthest_ = 0;
  bool failed_ = false;
  bool takes_chunks_ = true;
};

}  // namespace

void Upload::adopt(const net::Response& response) {
  location = upload_location(response);
  least_chunk = parse_number<uint64_t>(response.header("OCI-Chunk-Min-Length").value_or("")).value_or(0);
}

net::Response Upload::begin() {
  net::Response response =
      server.send({.method = "POST", .url = server.url(repository + "/blobs/uploads/")}, scopes);
  if (response.ok()) adopt(response);
  return response;
}

void Upload::cancel() {
  if (location.empty()) return;
  try {
    server.send_once({.method = "DELETE", .url = std::exchange(location, "")}, scopes);
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
  }
}

void Upload::send(const image::Descriptor& blob, image::BlobSource& source,
                  const std::function<bool()>& has_arrived) {
  Sender(*this, blob, source).run(has_arrived);
}

}  // namespace slipway::registry
