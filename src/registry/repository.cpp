// Pulls the manifests and blobs of one registry repository. A pull tries the configured mirrors first, and
// then the "upstream" registry that the image name refers to. A `version` is a tag or a digest.
//
// The endpoints of the OCI distribution specification that this file uses, relative to /v2/REPOSITORY:
//
//   HEAD, GET  /manifests/TAG_OR_DIGEST
//   GET        /blobs/DIGEST

#include "registry/repository.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "net/address.hpp"
#include "registry/errors.hpp"
#include "registry/repository_requests.hpp"

namespace slipway::registry {
namespace {

// A manifest that was requested by digest must match that digest.
// A manifest that was requested by tag must match the digest that the server claims.
void verify_manifest_digest(const Digest& actual, const std::string& version, const net::Response& response) {
  std::optional<Digest> expected = Digest::try_parse(version);
  if (!expected) expected = digest_header(response);
  if (!expected || *expected == actual) return;

  throw CorruptManifestError(
      Error(Fault::Host, "the downloaded manifest does not match its digest " + expected->str())
          .remedy("the registry or a proxy has corrupted the manifest"));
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
    const std::string cause = fmt::format("cannot get the blob {}: {}", digest, error.what());
    throw ResponseError(response.status, Error(Fault::Host, cause).remedy(remedy));
  });
}

}  // namespace slipway::registry
