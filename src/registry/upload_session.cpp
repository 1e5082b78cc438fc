// Starts and cancels a blob upload on a registry, and tracks the URL to which the upload's data must be sent.

#include "registry/upload_session.hpp"

#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "net/address.hpp"

namespace slipway::registry {

net::Response UploadSession::start() {
  const net::Request request{.method = "POST", .url = server_.url(repository_ + "/blobs/uploads/")};
  net::Response response = server_.send(request, scopes_);
  if (response.ok()) adopt(response);
  return response;
}

void UploadSession::adopt(const net::Response& response) {
  if (!response.header("Location")) {
    throw Error(Fault::Host, display_url(response.url) + " did not say where to upload");
  }
  update_url(response);

  const std::string min_length = response.header("OCI-Chunk-Min-Length").value_or("");
  min_chunk_size_ = parse_number<uint64_t>(min_length).value_or(0);
}

void UploadSession::update_url(const net::Response& response) {
  // The location may be relative, and may point to another server.
  const std::optional<std::string> location = response.header("Location");
  if (location) url_ = net::resolve_url(response.url, *location);
}

void UploadSession::cancel() {
  if (!is_open()) return;

  const net::Request request{.method = "DELETE", .url = url_};
  url_.clear();
  try {
    server_.send_once(request, scopes_);
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
  }
}

}  // namespace slipway::registry
