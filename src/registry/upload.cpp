// Uploads one blob to a registry, and retries or resumes the upload after a failure.
//
// The OCI distribution specification offers two ways to upload a blob. Both start with a POST, which
// returns the URL of an upload session.
//
//   Monolithic:  PUT URL?digest=DIGEST    with the whole blob
//   Chunked:     PATCH URL                with a Content-Range, for each chunk in order
//                PUT URL?digest=DIGEST    with no body
//
// The first attempt is monolithic, because that is the fastest way, and the only way that every registry
// supports. After a failure, a large blob is sent in chunks, which has two advantages:
//   - A GET of the session's URL tells how many bytes have arrived, so the upload can resume there.
//   - Each chunk is a new request, which starts with a valid token however long the whole upload takes.
// If the registry refuses chunks, the remaining attempts are monolithic again.

#include "registry/upload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "net/address.hpp"
#include "registry/blob_ranges.hpp"
#include "registry/http_status.hpp"

namespace slipway::registry {
namespace {

// A blob is divided into about this many chunks, within the size limits below.
// Larger chunks need fewer requests, but a failure may lose more of the transferred data.
constexpr uint64_t kPreferredChunkCount = 16;
constexpr uint64_t kMinChunkSize = 8 * kMiB;  // registries that use an object store need at least 5 MiB
constexpr uint64_t kMaxChunkSize = 128 * kMiB;

// A registry verifies or copies the data before it responds. The timeout allows for this speed of that work.
// A lower speed tolerates slower registries, but delays the detection of a dead connection.
constexpr double kSlowestCommitBytesPerSecond = 20e6;

enum class UploadMode { Monolithic, Chunked };

net::Seconds commit_time(uint64_t bytes) {
  return net::Seconds(static_cast<double>(bytes) / kSlowestCommitBytesPerSecond);
}

// Parses the header "Range: 0-LAST" of an upload's status, and returns LAST.
std::optional<uint64_t> last_received_byte(const net::Response& response) {
  const Cut range = cut(response.header("Range").value_or(""), '-');
  return parse_number<uint64_t>(range.after.value_or(""));
}

class BlobUploader {
 public:
  BlobUploader(UploadSession& session, const image::Descriptor& blob, image::BlobSource& source)
      : session_(session),
        server_(session.server()),
        blob_(blob),
        ranges_(source, blob),
        backoff_(server_.client().limits()),
        chunk_size_(std::clamp(blob.size / kPreferredChunkCount, kMinChunkSize, kMaxChunkSize)) {}

  void run(const std::function<bool()>& registry_has_blob) {
    while (true) {
      if (!session_.is_open()) start_session();
      chunk_size_ = std::max(chunk_size_, session_.min_chunk_size());

      UploadMode mode = UploadMode::Monolithic;
      if (has_failed_ && can_use_chunks()) mode = UploadMode::Chunked;
      if (try_upload(mode)) return;

      has_failed_ = true;
      if (registry_has_blob()) return;

      // The next attempt resumes this session if possible, and otherwise starts a new session.
      if (!find_resume_offset()) session_.cancel();
    }
  }

 private:
  bool has_several_chunks() const { return blob_.size > chunk_size_; }
  bool can_use_chunks() const { return server_accepts_chunks_ && has_several_chunks(); }

  void start_session() {
    net::Response response = session_.start();
    if (!response.ok()) throw server_.error_for(response);
    offset_ = 0;
  }

  // Returns true on success. After a failure, pauses and returns false, or throws if a retry is not possible.
  bool try_upload(UploadMode mode) {
    try {
      net::Response response = mode == UploadMode::Chunked ? send_chunks() : send_whole_blob();
      if (response.ok()) return true;
      pause_or_throw(response, mode);
    } catch (const net::NetworkError& error) {
      const bool should_retry = server_.client().recover(error, session_.url(), backoff_);
      if (!should_retry) throw;
    }
    return false;
  }

  net::Response send_whole_blob() { return commit(ranges_.body(0, blob_.size)); }

  // Sends the chunks from `offset_` on, and then the commit. Returns the last response.
  net::Response send_chunks() {
    while (offset_ < blob_.size) {
      const uint64_t end = offset_ + std::min(chunk_size_, blob_.size - offset_);
      net::Response response =
          send_data({.method = "PATCH",
                     .url = session_.url(),
                     .headers = {{"Content-Range", fmt::format("{}-{}", offset_, end - 1)}},
                     .body = ranges_.body(offset_, end),
                     .patience = commit_time(end - offset_)});
      if (!response.ok()) return response;
      session_.update_url(response);
      offset_ = end;

      // Only new progress resets the retry count. Otherwise an upload that keeps restarting would never end.
      if (offset_ > highest_offset_) {
        highest_offset_ = offset_;
        backoff_.reset();
      }
    }
    return commit(net::Body());
  }

  // Sends the request that completes the upload, after which the registry verifies the whole blob.
  net::Response commit(net::Body remaining_data) {
    return send_data({.method = "PUT",
                      .url = net::with_parameter(session_.url(), "digest", blob_.digest.str()),
                      .body = std::move(remaining_data),
                      .patience = commit_time(blob_.size)});
  }

  // The request is not retried here, because the registry may have stored a part of the body.
  net::Response send_data(net::Request request) {
    request.headers.emplace_back("Content-Type", "application/octet-stream");
    return server_.send_once(request, session_.scopes());
  }

  // Handles an unsuccessful response. Pauses before a retry, or throws if the refusal is final.
  void pause_or_throw(net::Response& response, UploadMode mode) {
    const int status = response.status;

    const bool is_unsupported =
        status == kBadRequest || status == kMethodNotAllowed || status == kNotImplemented;
    const bool refused_chunks = mode == UploadMode::Chunked && is_unsupported;
    if (refused_chunks) server_accepts_chunks_ = false;

    // The session has expired, or the registry expects another offset.
    const bool lost_session = status == kNotFound || status == kRangeNotSatisfiable;
    // The first, monolithic request outlasted its token, or exceeded the size limit of a proxy.
    const bool exceeded_limit = status == kUnauthorized || status == kContentTooLarge;
    const bool chunks_may_help = exceeded_limit && !has_failed_ && has_several_chunks();

    const bool is_retryable = refused_chunks || lost_session || chunks_may_help || response.is_transient();
    if (is_retryable && backoff_.wait(response.retry_after())) return;

    const Error error = server_.error_for(response);
    session_.cancel();

    // Here status 404 means a lost session, so the usual advice to check the image name would mislead.
    const std::string remedy = status == kNotFound ? "try again" : error.remedy();
    throw Error(Fault::Host, error.what()).remedy(remedy);
  }

  // Asks the registry how many bytes have arrived, and sets `offset_`.
  // Returns false if the upload cannot resume.
  bool find_resume_offset() {
    if (!can_use_chunks()) return false;

    const net::Response response = server_.send({.url = session_.url()}, session_.scopes());
    const std::optional<uint64_t> last_byte = last_received_byte(response);
    if (!response.ok() || !last_byte) return false;

    // Registries report the range "0-0" both for an empty upload and for a single byte.
    const bool is_ambiguous = *last_byte == 0;
    if (is_ambiguous || *last_byte >= blob_.size) return false;

    session_.update_url(response);
    offset_ = *last_byte + 1;
    return true;
  }

  UploadSession& session_;
  Server& server_;
  const image::Descriptor& blob_;
  BlobRanges ranges_;
  net::Backoff backoff_;
  uint64_t chunk_size_;
  uint64_t offset_ = 0;          // the number of bytes that the current session has received
  uint64_t highest_offset_ = 0;  // the furthest that a chunk has reached in any session
  bool has_failed_ = false;
  bool server_accepts_chunks_ = true;  // assumed until the registry refuses a chunk
};

}  // namespace

void upload_blob(UploadSession& session, const image::Descriptor& blob, image::BlobSource& source,
                 const std::function<bool()>& registry_has_blob) {
  BlobUploader(session, blob, source).run(registry_has_blob);
}

}  // namespace slipway::registry
