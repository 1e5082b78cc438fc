#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "image/image.hpp"
#include "image/reference.hpp"

namespace slipway::registry {

class Server;
struct Upload;

// A manifest or an index, as its bytes.
struct Manifest {
  image::Descriptor descriptor;
  std::string json;
};

// How a blob came to be in a repository.
enum class Arrival { Existed, Mounted, Uploaded };

// One repository of a registry, by the OCI distribution protocol. Reading asks the mirrors first; writing,
// and `has_blob`, go to the registry itself. A `version` is a tag or a digest. Safe across threads.
class Repository final : public image::BlobSource {
 public:
  Repository(image::Reference name, std::shared_ptr<Server> origin,
             std::vector<std::shared_ptr<Server>> mirrors);

  // The digest of a version, without loading it where the registry tells that. Unset if there is none.
  std::optional<Digest> resolve(const std::string& version);
  // Verified. One that does not exist is an input error.
  Manifest get_manifest(const std::string& version);
  // A blob or, by its media type, a manifest. A download resumes where it broke.
  std::unique_ptr<Reader> open(const image::Descriptor& blob) override;

  bool has_blob(const Digest& digest);
  // `source` is read only if the blob is not there, and cannot be mounted from one of `holders`:
  // repositories, of any registry, that are thought to have it.
  Arrival put_blob(const image::Descriptor& blob, image::BlobSource& source,
                   const std::vector<image::Reference>& holders = {});
  // All that it names must be there already.
  void put_manifest(const std::string& version, const Manifest& manifest);
  // Throws if the registry is sure to refuse a push. Leaves nothing there.
  void check_push();

 private:
  template <class Read>
  auto from_any_server(const Read& read);
  std::string read_url(Server& server, const std::string& path) const;
  Manifest manifest_from(const std::shared_ptr<Server>& server, const std::string& version) const;
  bool mount(const Digest& digest, const std::string& from, Upload& upload);

  image::Reference name_;
  std::shared_ptr<Server> origin_;
  std::vector<std::shared_ptr<Server>> mirrors_;
  std::string pull_scope_;
  std::string push_scope_;
};

// The digest of a name if it has one, else its tag.
std::string version_of(const image::Reference& name);

}  // namespace slipway::registry
