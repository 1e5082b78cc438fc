// Pushes blobs and manifests to one registry repository. Mirrors take no part in a push.
//
// The endpoints of the OCI distribution specification that this file uses, relative to /v2/REPOSITORY:
//
//   PUT   /manifests/TAG_OR_DIGEST
//   HEAD  /blobs/DIGEST
//   POST  /blobs/uploads/?mount=DIGEST&from=OTHER_REPOSITORY
//
// upload.cpp describes the endpoints for uploading a blob.

#include <fmt/core.h>

#include "image/manifest.hpp"
#include "net/address.hpp"
#include "registry/errors.hpp"
#include "registry/repository.hpp"
#include "registry/repository_requests.hpp"
#include "registry/upload.hpp"

namespace slipway::registry {
namespace {

// How many other repositories are tried for mounting one blob.
// Each attempt costs a request and perhaps a token, while a success saves the whole upload.
constexpr size_t kMaxMountAttempts = 3;

}  // namespace

std::string Repository::push_url(const std::string& path) const {
  return upstream_->url(name_.repository() + path);
}

net::Response Repository::head_blob(const Digest& digest) {
  const net::Request request{.method = "HEAD", .url = push_url("/blobs/" + digest.str())};
  net::Response response = upstream_->send(request, {push_scope_});
  if (response.is_transient()) throw upstream_->error_for(response);
  return response;
}

// A refusal counts as a missing blob. The upload that follows then fails with the server's explanation,
// which a response to HEAD cannot carry.
bool Repository::has_blob(const Digest& digest) { return head_blob(digest).ok(); }

bool Repository::has_whole_blob(const image::Descriptor& blob) {
  const net::Response response = head_blob(blob.digest);
  return response.ok() && response.content_length().value_or(blob.size) == blob.size;
}

// Asks the registry to link a blob from another repository, and returns whether the registry did so.
// A registry that declines starts an upload instead, which `session` takes over.
bool Repository::mount_blob(const Digest& digest, const std::string& source_repository,
                            UploadSession& session) {
  std::string url = push_url("/blobs/uploads/");
  url = net::with_parameter(url, "mount", digest.str());
  url = net::with_parameter(url, "from", source_repository);
  const Scopes scopes{push_scope_, "repository:" + source_repository + ":pull"};

  try {
    const net::Response response = upstream_->send({.method = "POST", .url = url}, scopes);
    const bool started_upload = response.status == kAccepted && response.header("Location");
    if (started_upload) session.adopt(response);
    return response.status == kCreated;
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted || is_network_error(error)) throw;
    return false;  // the token server refused access to the source repository
  }
}

BlobPushResult Repository::put_blob(const image::Descriptor& blob, image::BlobSource& source,
                                    const std::vector<image::Reference>& mount_candidates) {
  if (has_blob(blob.digest)) return BlobPushResult::Existed;

  UploadSession session(*upstream_, name_.repository(), {push_scope_});
  size_t mount_attempts = 0;
  for (const image::Reference& candidate : mount_candidates) {
    const bool is_sibling =
        candidate.registry() == name_.registry() && candidate.repository() != name_.repository();
    if (!is_sibling) continue;
    if (mount_attempts == kMaxMountAttempts) break;
    ++mount_attempts;

    session.cancel();  // the previous attempt may have started an upload
    if (mount_blob(blob.digest, candidate.repository(), session)) return BlobPushResult::Mounted;
  }

  upload_blob(session, blob, source, [&] { return has_blob(blob.digest); });
  return BlobPushResult::Uploaded;
}

// The digest of the manifest that `version` names. Returns nullopt if the registry does not tell.
std::optional<Digest> Repository::stored_digest_of(const std::string& version) {
  try {
    return manifest_status(version, Role::Writer).digest;
  } catch (const ResponseError&) {
    return std::nullopt;  // an account may be allowed to push and not to pull
  }
}

void Repository::put_manifest(const std::string& version, const Manifest& manifest) {
  // An immutable tag refuses even the manifest that the tag already has.
  if (stored_digest_of(version) != manifest.descriptor.digest) put_new_manifest(version, manifest);
}

void Repository::put_new_manifest(const std::string& version, const Manifest& manifest) {
  const image::Descriptor& descriptor = manifest.descriptor;
  const net::Request request{.method = "PUT",
                             .url = push_url("/manifests/" + version),
                             .headers = {{"Content-Type", descriptor.media_type}},
                             .body = net::Body::of(manifest.json)};
  net::Response response = upstream_->send(request, {push_scope_});

  if (!response.ok()) {
    const Error error = upstream_->error_for(response);
    std::optional<Digest> existing;
    if (!response.is_transient()) existing = stored_digest_of(version);
    // Another client has sent the same manifest, or the answer to an earlier try of this request was lost.
    if (existing == descriptor.digest) return;

    std::string remedy = error.remedy();
    if (response.status == kUnsupportedMediaType && descriptor.media_type == image::kOciManifest) {
      remedy = "for Docker's media types, write -o type=registry,oci-mediatypes=false";
    } else if (existing && response.status != kUnauthorized) {
      remedy = "the tag names another image; if the registry's tags are immutable, push to a new tag";
    }
    const std::string cause = std::string("the manifest was refused: ") + error.what();
    throw ResponseError(response.status, Error(Fault::Host, cause).remedy(remedy));
  }

  // If the registry rewrote the manifest, the digest that this push reports could not be pulled.
  const std::optional<Digest> stored_digest = digest_header(response);
  if (stored_digest && *stored_digest != descriptor.digest) {
    throw Error(Fault::Host, fmt::format("the registry stored the manifest {} as {}", descriptor.digest.str(),
                                         stored_digest->str()));
  }
}

void Repository::check_push() {
  // The protocol cannot query permissions, so start an upload and cancel the upload again.
  UploadSession session(*upstream_, name_.repository(), {push_scope_});
  net::Response response = session.start();
  if (!response.ok() && !response.is_transient()) throw upstream_->error_for(response);
  session.cancel();
}

}  // namespace slipway::registry
