#pragma once

// Pulls from and pushes to one repository of a registry, as the OCI distribution specification defines.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "image/image.hpp"
#include "image/reference.hpp"
#include "net/http.hpp"

namespace slipway::registry {

class Server;
class UploadSession;

// An image manifest or an image index.
struct Manifest {
  image::Descriptor descriptor;
  std::string json;  // the exact bytes, which the descriptor's digest covers
};

// What a registry tells about a manifest without sending the manifest.
struct ManifestStatus {
  enum class State {
    Absent,
    Present,
    Unreadable,  // the registry works, but fails on this manifest
  };

  State state = State::Absent;
  // A registry need not state these two.
  std::optional<Digest> digest;
  std::optional<uint64_t> size;
};

// On whose behalf a manifest is looked up.
enum class Role {
  Reader,  // asks the mirrors first, with the right to pull
  Writer,  // asks only the registry itself, with the right to push
};

// What put_blob() had to do.
enum class BlobPushResult {
  Existed,   // the repository already had the blob
  Mounted,   // the registry linked the blob from another of its repositories
  Uploaded,  // the blob's bytes were sent
};

// Get a Repository from Registries::repository(). Thread-safe.
// In all functions, a `version` is a tag or a digest. A refusal by a server is a ResponseError.
class Repository final : public image::BlobSource {
 public:
  // `upstream` is the registry that `name` names.
  Repository(image::Reference name, std::shared_ptr<Server> upstream,
             std::vector<std::shared_ptr<Server>> mirrors);

  // Pulling. These functions try each mirror in order, and then the upstream registry.

  // The digest of a manifest, or nullopt if the manifest does not exist.
  // Downloads the manifest only if the response to a HEAD request does not state the digest.
  std::optional<Digest> resolve(const std::string& version);
  // Downloads a manifest and verifies its digest. A manifest that does not exist is an input error.
  Manifest get_manifest(const std::string& version);
  // Streams a blob, or a manifest if the descriptor has the media type of a manifest or an index.
  // The stream resumes after a broken connection. The caller must verify a blob's digest.
  std::unique_ptr<Reader> open(const image::Descriptor& blob) override;

  // Pushing. These functions use only the upstream registry.

  bool has_blob(const Digest& digest);
  // Like has_blob(), but also returns false if the registry states another size.
  bool has_whole_blob(const image::Descriptor& blob);
  // Ensures that the repository has the blob. `source` is read only if the blob must be uploaded.
  // `mount_candidates` are repositories that probably have the blob. Those on other registries are ignored.
  BlobPushResult put_blob(const image::Descriptor& blob, image::BlobSource& source,
                          const std::vector<image::Reference>& mount_candidates = {});
  // Ensures that `version` names the manifest. Sends nothing if that is already so.
  // The repository must already have every blob that the manifest refers to.
  void put_manifest(const std::string& version, const Manifest& manifest);
  // Like put_manifest(), but saves a request for a manifest that the registry cannot have yet.
  void put_new_manifest(const std::string& version, const Manifest& manifest);
  // Throws if the registry is certain to refuse a push. Leaves nothing behind in the registry.
  void check_push();

  // Managing tags. No registry counts these requests as pulls.

  ManifestStatus manifest_status(const std::string& version, Role role);
  // A repository that does not exist has no tags.
  std::vector<std::string> list_tags();
  // Deletes a tag, or a manifest with all its tags. Many registries support only one of the two.
  // A version that does not exist is no error.
  void delete_manifest(const std::string& version);

 private:
  template <class Pull>
  auto pull_from_any_server(const Pull& pull);
  std::string pull_url(Server& server, const std::string& path) const;
  Manifest download_manifest(const std::shared_ptr<Server>& server, const std::string& version) const;
  ManifestStatus manifest_status_on(Server& server, const std::string& version,
                                    const std::string& scope) const;

  std::string push_url(const std::string& path) const;
  net::Response head_blob(const Digest& digest);
  std::optional<Digest> stored_digest_of(const std::string& version);
  bool mount_blob(const Digest& digest, const std::string& source_repository, UploadSession& session);

  image::Reference name_;
  std::shared_ptr<Server> upstream_;
  std::vector<std::shared_ptr<Server>> mirrors_;
  std::string pull_scope_;
  std::string push_scope_;
};

// The digest of an image name that has a digest, and otherwise the tag.
std::string version_of(const image::Reference& name);

}  // namespace slipway::registry
