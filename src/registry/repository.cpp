#include "registry/repository.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "net/address.hpp"
#include "registry/server.hpp"
#include "registry/upload.hpp"

namespace slipway::registry {
namespace {

constexpr size_t kMostMounts = 3;  // tried for one blob

net::Headers accept_manifests() {
  return {{"Accept", fmt::format("{}, {}, {}, {}", image::kOciIndex, image::kOciManifest, image::kDockerIndex,
                                 image::kDockerManifest)}};
}

std::optional<Digest> stated_digest(const net::Response& response) {
  return Digest::try_parse(response.header("Docker-Content-Digest").value_or(""));
}

}  // namespace

std::string version_of(const image::Reference& name) {
  return name.digest() ? name.digest()->str() : name.tag();
}

Repository::Repository(image::Reference name, std::shared_ptr<Server> origin,
                       std::vector<std::shared_ptr<Server>> mirrors)
    : name_(std::move(name)),
      origin_(std::move(origin)),
      mirrors_(std::move(mirrors)),
      pull_scope_("repository:" + name_.repository() + ":pull"),
      push_scope_(pull_scope_ + ",push") {}

template <class Read>
auto Repository::from_any_server(const Read& read) {
  std::string from_mirrors;
  for (const std::shared_ptr<Server>& mirror : mirrors_) {
    try {
      if (!mirror->down) return read(mirror);
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      if (dynamic_cast<const net::NetworkError*>(&error) != nullptr) mirror->down = true;
      from_mirrors += fmt::format(" (of a mirror: {})", error.what());
    }
  }
  try {
    return read(origin_);
  } catch (const Error& error) {
    if (from_mirrors.empty() || error.place()) throw;
    throw Error(error.fault(), error.what() + from_mirrors).remedy(error.remedy());
  }
}

std::string Repository::read_url(Server& server, const std::string& path) const {
  const std::string url = server.url(name_.repository() + path);
  // A mirror of several registries learns which is meant.
  return &server == origin_.get() ? url : net::with_parameter(url, "ns", name_.registry());
}

std::optional<Digest> Repository::resolve(const std::string& version) {
  try {
    return from_any_server([&](const std::shared_ptr<Server>& server) {
      const net::Response response = server->send({.method = "HEAD",
                                                   .url = read_url(*server, "/manifests/" + version),
                                                   .headers = accept_manifests()},
                                                  {pull_scope_});
      if (const auto digest = stated_digest(response); digest && response.ok()) return *digest;
      return manifest_from(server, version).descriptor.digest;  // which also explains a failure
    });
  } catch (const Error& error) {
    if (error.fault() != Fault::Input || error.place()) throw;
    return std::nullopt;
  }
}

Manifest Repository::manifest_from(const std::shared_ptr<Server>& server, const std::string& version) const {
  net::Response response =
      Server::get(server, {.url = read_url(*server, "/manifests/" + version), .headers = accept_manifests()},
                  {pull_scope_}, net::Content::MayChange);
  if (!response.ok()) throw server->failure(response);
  const std::string type = lower(response.header("Content-Type").value_or(""));
  if (type.starts_with("text/html")) {
    throw Error(Fault::Host, display_url(response.url) + " is a web page, not a manifest")
        .remedy("check the registry's host name, and whether a proxy wants you to sign in");
  }
  Manifest manifest{.json = response.body->read_all(image::kLargestDocument, "the manifest")};
  // The digest of a signed manifest of schema 1 is not that of its bytes; parsing refuses it by name.
  if (type.find("+prettyjws") != std::string::npos) image::Document::parse(manifest.json);
  const Digest digest = Digest::of(manifest.json);
  const std::optional<Digest> asked = Digest::try_parse(version);
  if (const Digest expected = asked.value_or(stated_digest(response).value_or(digest)); digest != expected) {
    throw Error(Fault::Host, "the manifest that arrived does not match its digest " + expected.str())
        .remedy("the registry, or a proxy before it, has damaged it");
  }
  manifest.descriptor = {image::Document::parse(manifest.json).media_type, digest, manifest.json.size()};
  return manifest;
}

Manifest Repository::get_manifest(const std::string& version) {
  return from_any_server(
      [&](const std::shared_ptr<Server>& server) { return manifest_from(server, version); });
}

std::unique_ptr<Reader> Repository::open(const image::Descriptor& blob) {
  if (image::is_document(blob)) return std::make_unique<StringReader>(get_manifest(blob.digest.str()).json);
  return from_any_server([&](const std::shared_ptr<Server>& server) {
    net::Response response = Server::get(server, {.url = read_url(*server, "/blobs/" + blob.digest.str())},
                                         {pull_scope_}, net::Content::Fixed);
    if (response.ok()) return std::move(response.body);
    const Error error = server->failure(response);
    throw Error(Fault::Host, fmt::format("cannot get the blob {}: {}", blob.digest.str(), error.what()))
        .remedy(response.status == 404 ? "the registry no longer has all of this image; pull it again"
                                       : error.remedy());
  });
}

bool Repository::has_blob(const Digest& digest) {
  // A refusal reads as absence: the upload that follows gets an answer with a reason.
  net::Response response = origin_->send(
      {.method = "HEAD", .url = origin_->url(name_.repository() + "/blobs/" + digest.str())}, {push_scope_});
  if (response.is_transient()) throw origin_->failure(response);
  return response.ok();
}

// A registry that does not mount opens an upload instead.
bool Repository::mount(const Digest& digest, const std::string& from, Upload& upload) {
  const std::string url =
      net::with_parameter(origin_->url(name_.repository() + "/blobs/uploads/"), "mount", digest.str());
  try {
    const net::Response response =
        origin_->send({.method = "POST", .url = net::with_parameter(url, "from", from)},
                      {push_scope_, "repository:" + from + ":pull"});
    if (response.status == 202 && response.header("Location")) upload.adopt(response);
    return response.status == 201;
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted || dynamic_cast<const net::NetworkError*>(&error) != nullptr)
      throw;
    return false;  // no token for the other repository
  }
}

Arrival Repository::put_blob(const image::Descriptor& blob, image::BlobSource& source,
                             const std::vector<image::Reference>& holders) {
  if (has_blob(blob.digest)) return Arrival::Existed;
  Upload upload{.server = *origin_, .repository = name_.repository(), .scopes = {push_scope_}};
  size_t mounts = 0;
  for (const image::Reference& holder : holders) {
    if (holder.registry() != name_.registry() || holder.repository() == name_.repository()) continue;
    if (++mounts > kMostMounts) break;
    upload.cancel();
    if (mount(blob.digest, holder.repository(), upload)) return Arrival::Mounted;
  }
  upload.send(blob, source, [&] { return has_blob(blob.digest); });
  return Arrival::Uploaded;
}

void Repository::put_manifest(const std::string& version, const Manifest& manifest) {
  net::Response response = origin_->send({.method = "PUT",
                                          .url = origin_->url(name_.repository() + "/manifests/" + version),
                                          .headers = {{"Content-Type", manifest.descriptor.media_type}},
                                          .body = net::Body::of(manifest.json)},
                                         {push_scope_});
  if (!response.ok()) {
    const Error error = origin_->failure(response);
    const bool by_type = response.status == 415 && manifest.descriptor.media_type == image::kOciManifest;
    throw Error(Fault::Host, std::string("the manifest was refused: ") + error.what())
        .remedy(by_type ? "for Docker's media types, write -o type=registry,oci-mediatypes=false"
                        : error.remedy());
  }
  if (const auto stored = stated_digest(response); stored && *stored != manifest.descriptor.digest) {
    throw Error(Fault::Host, fmt::format("the registry stored the manifest {} as {}",
                                         manifest.descriptor.digest.str(), stored->str()));
  }
}

void Repository::check_push() {
  Upload upload{.server = *origin_, .repository = name_.repository(), .scopes = {push_scope_}};
  net::Response response = upload.begin();
  if (!response.ok() && !response.is_transient()) throw origin_->failure(response);
  upload.cancel();
}

}  // namespace slipway::registry
