#include "cache/storage.hpp"

#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "image/manifest.hpp"

namespace slipway::cache {
namespace {

// blobs/XX/DIGEST, and entries/XX/NAME, which holds a manifest's digest. The umask says who may write.
class DirectoryBackend final : public Storage {
 public:
  explicit DirectoryBackend(const fs::path& directory) : directory_(directory / "slipway-cache-1") {}

  std::optional<std::string> find(const Digest& name) override {
    const fs::path entry = path_of("entries", name);
    if (!fs::exists(entry)) return std::nullopt;
    const std::optional<Digest> digest = Digest::try_parse(trim(read_file(entry)));
    if (!digest || !is_file(path_of("blobs", *digest)))
      throw Error(Fault::Input, entry.string() + " is damaged");
    std::string manifest = read_file(path_of("blobs", *digest), image::kLargestDocument);
    if (Digest::of(manifest) == *digest) return manifest;
    throw Error(Fault::Input, "the manifest " + digest->str() + " is damaged");
  }

  void put(const Digest& name, const std::string& manifest) override {
    const Digest digest = Digest::of(manifest);
    write_file_atomically(made_path("blobs", digest), manifest);
    write_file_atomically(made_path("entries", name), digest.str() + "\n");
  }

  void put_blob(const image::Descriptor& blob, image::BlobSource& source) override {
    if (!is_distrusted(blob.digest) && still_has(blob)) return;
    const fs::path path = made_path("blobs", blob.digest);
    AtomicFile file(path.parent_path(), Durability::Synced);
    copy(*image::open_verified(source, blob), file);
    file.commit(path);
  }

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override {
    return std::make_unique<FileReader>(path_of("blobs", blob.digest));
  }

  bool still_has(const image::Descriptor& blob) override {
    std::error_code absent;
    return fs::file_size(path_of("blobs", blob.digest), absent) == blob.size;
  }

  void distrust(const Digest& blob) override {
    const std::lock_guard lock(mutex_);
    distrusted_.insert(blob);
  }

 private:
  fs::path path_of(const char* kind, const Digest& name) const {
    return directory_ / kind / name.hex().insert(2, "/");
  }

  fs::path made_path(const char* kind, const Digest& name) const {
    fs::path path = path_of(kind, name);
    std::error_code failure;
    fs::create_directories(path.parent_path(), failure);
    if (failure) throw os_error("create " + path.parent_path().string(), failure.value());
    return path;
  }

  bool is_distrusted(const Digest& blob) {
    const std::lock_guard lock(mutex_);
    return distrusted_.erase(blob) != 0;
  }

  fs::path directory_;
  std::mutex mutex_;
  std::set<Digest> distrusted_;
};

// Each entry has a tag of its own, TAG-v1-NAME, since writers would lose each other's changes to a single
// one.
class RegistryBackend final : public Storage {
 public:
  RegistryBackend(const image::Reference& name, std::shared_ptr<registry::Repository> repository)
      : prefix_(name.tag().substr(0, 60) + "-v1-"), repository_(std::move(repository)) {}

  std::optional<std::string> find(const Digest& name) override {
    try {
      return repository_->get_manifest(prefix_ + name.hex()).json;
    } catch (const Error& error) {
      if (error.fault() != Fault::Input || error.place()) throw;
      return std::nullopt;
    }
  }

  void put(const Digest& name, const std::string& manifest) override {
    repository_->put_manifest(
        prefix_ + name.hex(),
        {{std::string(image::kOciManifest), Digest::of(manifest), manifest.size()}, manifest});
  }

  void put_blob(const image::Descriptor& blob, image::BlobSource& source) override {
    repository_->put_blob(blob, source);
  }
  std::unique_ptr<Reader> open(const image::Descriptor& blob) override { return repository_->open(blob); }

 private:
  std::string prefix_;
  std::shared_ptr<registry::Repository> repository_;
};

}  // namespace

std::shared_ptr<Storage> open_storage(const Location& location, registry::Registries& registries) {
  if (!location.name) return std::make_shared<DirectoryBackend>(location.directory);
  const auto security = location.insecure ? registry::Security::Insecure : registry::Security::Verified;
  return std::make_shared<RegistryBackend>(*location.name, registries.repository(*location.name, security));
}

}  // namespace slipway::cache
