// Uploads one blob to a registry, and retries or resumes the upload after a failure.
//
// The OCI distribution specification offers two ways to upload a blob. Both start with a POST, which
// returns the URL of an upload session.
//
//   Monolithic:  PUT URL?digest=DIGEST    with the whole blob
//   Chunked:     PATCH URL                with a Content-Range, for each chunk in order
//                PUT URL?digest=DIGEST    with no body
//
// An UploadPlan (upload_plan.hpp) chooses between the two ways, and chooses the size of the chunks.

#include "registry/upload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "net/address.hpp"
#include "registry/blob_ranges.hpp"
#include "registry/errors.hpp"
#include "registry/upload_plan.hpp"

namespace slipway::registry {
namespace {

// A registry verifies or copies the data before it responds. The timeout allows for this speed of that work.
// A lower speed tolerates slower registries, but delays the detection of a dead connection.
constexpr double kSlowestCommitBytesPerSecond = 20e6;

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
        plan_(blob.size, server_.chunk_limit()) {}

  void run(const std::function<bool()>& registry_has_blob) {
    while (true) {
      if (!session_.is_open()) start_session();
      plan_.require_chunks_of(session_.min_chunk_size());
      if (try_upload() || registry_has_blob()) return;

      // The next attempt resumes this session if possible, and otherwise starts a new session.
      std::optional<uint64_t> received;
      if (plan_.uses_chunks()) received = ask_received_size();
      if (received) {
        offset_ = *received;
      } else {
        session_.cancel();
      }
    }
  }

 private:
  void start_session() {
    net::Response response = session_.start();
    if (!response.ok()) throw server_.error_for(response);
    offset_ = 0;
  }

  // Returns true on success. After a failure, pauses and returns false, or throws if a retry is not possible.
  bool try_upload() {
    try {
      net::Response response = plan_.uses_chunks() ? send_chunks() : send_whole_blob();
      if (response.ok()) return true;
      if (!prepare_retry(response)) give_up(response);
    } catch (const net::NetworkError& error) {
      const bool should_retry = server_.client().recover(error, session_.url(), backoff_);
      if (!should_retry) throw;
      plan_.on_failure();
    }
    return false;
  }

  net::Response send_whole_blob() { return commit(ranges_.body(0, blob_.size)); }

  // Sends the chunks from `offset_` on, and then the commit. Returns the last response.
  net::Response send_chunks() {
    while (offset_ < blob_.size) {
      const uint64_t end = offset_ + std::min(plan_.chunk_size(), blob_.size - offset_);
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
        plan_.on_progress();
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

  // Adapts the plan to an unsuccessful response, and pauses. Returns false if the refusal is final.
  bool prepare_retry(const net::Response& response) {
    const int status = response.status;
    const bool sent_chunks = plan_.uses_chunks();

    // Finding a limit on the size takes several tries, which need no pause and do not count as retries.
    if (is_refused_for_size(response)) {
      const bool can_retry = plan_.on_too_large();
      if (sent_chunks) server_.set_chunk_limit(plan_.chunk_size());
      return can_retry;
    }

    const bool is_unsupported =
        status == kBadRequest || status == kMethodNotAllowed || status == kNotImplemented;
    if (sent_chunks && is_unsupported) {
      plan_.on_chunks_unsupported();
    } else if (status == kNotFound) {
      plan_.on_session_lost();
    } else {
      plan_.on_failure();
      // A monolithic request may have outlasted its token, which chunks do not.
      const bool chunks_may_help = status == kUnauthorized && !sent_chunks && plan_.uses_chunks();
      if (!chunks_may_help && status != kRangeNotSatisfiable && !response.is_transient()) return false;
    }
    return backoff_.wait(response.retry_after());
  }

  // Status 416 should mean that a chunk starts at the wrong offset, but some registries answer so to a body
  // that is too large. The size is to blame unless the registry names another offset.
  bool is_refused_for_size(const net::Response& response) {
    if (response.status == kContentTooLarge) return true;
    if (response.status != kRangeNotSatisfiable) return false;
    if (!plan_.uses_chunks()) return blob_.size > kSmallestChunkSize;
    return ask_received_size().value_or(offset_) == offset_;
  }

  [[noreturn]] void give_up(net::Response& response) {
    const Error error = server_.error_for(response);
    session_.cancel();

    // Here status 404 means a lost session, so the usual advice to check the image name would mislead.
    std::string remedy = error.remedy();
    if (response.status == kNotFound) {
      remedy = "try again; if the registry limits the time of an upload, use a faster network";
    }
    throw ResponseError(response.status, Error(Fault::Host, error.what()).remedy(remedy));
  }

  // Asks the registry how many bytes have arrived. Returns nullopt if the upload cannot resume.
  std::optional<uint64_t> ask_received_size() {
    const net::Response response = server_.send({.url = session_.url()}, session_.scopes());
    const std::optional<uint64_t> last_byte = last_received_byte(response);
    if (!response.ok() || !last_byte) return std::nullopt;

    // Registries report the range "0-0" both for an empty upload and for a single byte.
    const bool is_ambiguous = *last_byte == 0;
    if (is_ambiguous || *last_byte >= blob_.size) return std::nullopt;

    session_.update_url(response);
    return *last_byte + 1;
  }

  UploadSession& session_;
  Server& server_;
  const image::Descriptor& blob_;
  BlobRanges ranges_;
  net::Backoff backoff_;
  UploadPlan plan_;
  uint64_t offset_ = 0;          // the number of bytes that the current session has received
  uint64_t highest_offset_ = 0;  // the furthest that a chunk has reached in any session
};

}  // namespace

void upload_blob(UploadSession& session, const image::Descriptor& blob, image::BlobSource& source,
                 const std::function<bool()>& registry_has_blob) {
  BlobUploader(session, blob, source).run(registry_has_blob);
}

}  // namespace slipway::registry
