// Pulls and pushes the manifests and blobs of one registry repository. A pull tries the configured mirrors
// first, and then the "upstream" registry that the image name refers to. A `version` is a tag or a digest.
//
// The endpoints of the OCI distribution specification that this file uses, relative to /v2/REPOSITORY:
//
//   HEAD, GET, PUT  /manifests/TAG_OR_DIGEST
//   HEAD, GET       /blobs/DIGEST
//   POST            /blobs/uploads/?mount=DIGEST&from=OTHER_REPOSITORY
//
// upload.cpp describes the endpoints for uploading a blob.

#include "registry/repository.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "net/address.hpp"
#include "registry/http_status.hpp"
#include "registry/server.hpp"
#include "registry/upload.hpp"

namespace slipway::registry {
namespace {

// How many other repositories are tried for mounting one blob.
// Each attempt costs a request and perhaps a token, while a success saves the whole upload.
constexpr size_t kMaxMountAttempts = 3;

net::Headers manifest_request_headers() {
  const std::string media_types = fmt::format("{}, {}, {}, {}", image::kOciIndex, image::kOciManifest,
                                              image::kDockerIndex, image::kDockerManifest);
  return {{"Accept", media_types}};
}

// The digest that the server claims for a manifest, if the server sent that header.
std::optional<Digest> digest_header(const net::Response& response) {
  return Digest::try_parse(response.header("Docker-Content-Digest").value_or(""));
}

bool is_network_error(const Error& error) {
  return dynamic_cast<const net::NetworkError*>(&error) != nullptr;
}

// A manifest that was requested by digest must match that digest.
// A manifest that was requested by tag must match the digest that the server claims.
void verify_manifest_digest(const Digest& actual, const std::string& version, const net::Response& response) {
  std::optional<Digest> expected = Digest::try_parse(version);
  if (!expected) expected = digest_header(response);
  if (!expected || *expected == actual) return;

  throw Error(Fault::Host, "the downloaded manifest does not match its digest " + expected->str())
      .remedy("the registry or a proxy has corrupted the manifest");
}

}  // namespace

std::string version_of(const image::Reference& name) {
  if (name.digest()) return name.digest()->str();
  return name.tag();
}

Repository::Repository(image::Reference name, std::shared_ptr<Server> upstream,
                       std::vector<std::shared_ptr<Server>> mirrors)
    : name_(std::move(name)),
      upstream_(std::move(upstream)),
      mirrors_(std::move(mirrors)),
      pull_scope_("repository:" + name_.repository() + ":pull"),
      push_scope_(pull_scope_ + ",push") {}

// Returns the result of `pull(server)` for the first server where `pull` does not throw.
// If every server fails, throws the upstream registry's error with the mirrors' errors appended.
template <class Pull>
auto Repository::pull_from_any_server(const Pull& pull) {
  std::string mirror_errors;
  for (const std::shared_ptr<Server>& mirror : mirrors_) {
    if (mirror->is_down()) continue;
    try {
      return pull(mirror);
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      if (is_network_error(error)) mirror->mark_down();
      mirror_errors += fmt::format(" (from a mirror: {})", error.what());
    }
  }

  try {
    return pull(upstream_);
  } catch (const Error& error) {
    // An error with a source location concerns a local file, such as an auth file, and not the mirrors.
    if (mirror_errors.empty() || error.place()) throw;
    throw Error(error.fault(), error.what() + mirror_errors).remedy(error.remedy());
  }
}

std::string Repository::pull_url(Server& server, const std::string& path) const {
  std::string url = server.url(name_.repository() + path);
  if (&server == upstream_.get()) return url;

  // A mirror may serve several registries. The "ns" parameter tells the mirror which registry is meant.
  return net::with_parameter(url, "ns", name_.registry());
}

std::optional<Digest> Repository::resolve(const std::string& version) {
  const auto resolve_on = [&](const std::shared_ptr<Server>& server) {
    const net::Request request{.method = "HEAD",
                               .url = pull_url(*server, "/manifests/" + version),
                               .headers = manifest_request_headers()};
    const net::Response response = server->send(request, {pull_scope_});
    const std::optional<Digest> digest = digest_header(response);
    if (response.ok() && digest) return *digest;

    // A response to HEAD has no body. A GET gives either the manifest or the explanation of the failure.
    return download_manifest(server, version).descriptor.digest;
  };

  try {
    return pull_from_any_server(resolve_on);
  } catch (const Error& error) {
    // Status 404 gives an input error without a source location. An invalid auth file's error has a location.
    const bool is_not_found = error.fault() == Fault::Input && !error.place();
    if (!is_not_found) throw;
    return std::nullopt;
  }
}

Manifest Repository::get_manifest(const std::string& version) {
  return pull_from_any_server(
      [&](const std::shared_ptr<Server>& server) { return download_manifest(server, version); });
}

Manifest Repository::download_manifest(const std::shared_ptr<Server>& server,
                                       const std::string& version) const {
  const net::Request request{.url = pull_url(*server, "/manifests/" + version),
                             .headers = manifest_request_headers()};
  net::Response response = Server::download(server, request, {pull_scope_}, net::ContentStability::MayChange);
  if (!response.ok()) throw server->error_for(response);

  const std::string content_type = lower(response.header("Content-Type").value_or(""));
  if (content_type.starts_with("text/html")) {
    throw Error(Fault::Host, display_url(response.url) + " is a web page, not a manifest")
        .remedy("check the registry's host name, and whether a proxy wants you to sign in");
  }
  Manifest manifest{.json = response.body->read_all(image::kMaxDocumentSize, "the manifest")};

  // The digest of a signed manifest in Docker's schema 1 excludes the signature, so verification would fail.
  // Parse such a manifest first, because the parser throws an error that names the unsupported schema.
  const bool is_signed_schema1 = content_type.find("+prettyjws") != std::string::npos;
  if (is_signed_schema1) image::Document::parse(manifest.json);

  const Digest digest = Digest::of(manifest.json);
  verify_manifest_digest(digest, version, response);
  manifest.descriptor = {.media_type = image::Document::parse(manifest.json).media_type,
                         .digest = digest,
                         .size = manifest.json.size()};
  return manifest;
}

std::unique_ptr<Reader> Repository::open(const image::Descriptor& blob) {
  const std::string digest = blob.digest.str();
  if (image::is_document(blob)) return std::make_unique<StringReader>(get_manifest(digest).json);

  return pull_from_any_server([&](const std::shared_ptr<Server>& server) {
    const net::Request request{.url = pull_url(*server, "/blobs/" + digest)};
    net::Response response = Server::download(server, request, {pull_scope_}, net::ContentStability::Fixed);
    if (response.ok()) return std::move(response.body);

    // The digest comes from a manifest, so a missing blob is the registry's fault and not the user's.
    const Error error = server->error_for(response);
    std::string remedy = error.remedy();
    if (response.status == kNotFound) remedy = "the registry no longer has all of this image; pull it again";
    throw Error(Fault::Host, fmt::format("cannot get the blob {}: {}", digest, error.what())).remedy(remedy);
  });
}

std::string Repository::push_url(const std::string& path) const {
  return upstream_->url(name_.repository() + path);
}

bool Repository::has_blob(const Digest& digest) {
  const net::Request request{.method = "HEAD", .url = push_url("/blobs/" + digest.str())};
  net::Response response = upstream_->send(request, {push_scope_});
  if (response.is_transient()) throw upstream_->error_for(response);

  // A refusal counts as a missing blob. The upload that follows then fails with the server's explanation,
  // which a response to HEAD cannot carry.
  return response.ok();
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

void Repository::put_manifest(const std::string& version, const Manifest& manifest) {
  const image::Descriptor& descriptor = manifest.descriptor;
  const net::Request request{.method = "PUT",
                             .url = push_url("/manifests/" + version),
                             .headers = {{"Content-Type", descriptor.media_type}},
                             .body = net::Body::of(manifest.json)};
  net::Response response = upstream_->send(request, {push_scope_});

  if (!response.ok()) {
    const Error error = upstream_->error_for(response);
    std::string remedy = error.remedy();
    if (response.status == kUnsupportedMediaType && descriptor.media_type == image::kOciManifest) {
      remedy = "for Docker's media types, write -o type=registry,oci-mediatypes=false";
    }
    throw Error(Fault::Host, std::string("the manifest was refused: ") + error.what()).remedy(remedy);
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
