// Implements the two places in which machines can share a build cache: a directory, and a repository in a
// registry. Both hold blobs, and an OCI manifest for each cache entry. An entry's name is a digest.

#include "cache/storage.hpp"

#include <mutex>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "image/manifest.hpp"

namespace slipway::cache {
namespace {

// A cache in a directory, which may be on NFS. XX is the first two hex digits of a digest or a name.
//
//   slipway-cache-1/blobs/XX/DIGEST    a blob or a manifest
//   slipway-cache-1/entries/XX/NAME    a line with the digest of the entry's manifest
//
// Files and directories get the writer's umask, so the umask decides who else may write to the cache.
class DirectoryStorage final : public Storage {
 public:
  explicit DirectoryStorage(const fs::path& directory) : root_(directory / "slipway-cache-1") {}

  std::optional<std::string> find_manifest(const Digest& name) override {
    const fs::path entry = entry_path(name);
    if (!fs::exists(entry)) return std::nullopt;

    const std::optional<Digest> digest = Digest::try_parse(trim(read_file(entry)));
    if (!digest || !is_file(blob_path(*digest))) throw Error(Fault::Input, entry.string() + " is damaged");

    std::string manifest = read_file(blob_path(*digest), image::kMaxDocumentSize);
    if (Digest::of(manifest) != *digest) {
      throw Error(Fault::Input, "the manifest " + digest->str() + " is damaged");
    }
    return manifest;
  }

  void put_manifest(const Digest& name, const std::string& manifest) override {
    const Digest digest = Digest::of(manifest);
    write_with_parents(blob_path(digest), manifest);
    write_with_parents(entry_path(name), digest.str() + "\n");
  }

  void put_blob(const image::Descriptor& blob, image::BlobSource& source) override {
    const bool was_damaged = clear_damage_mark(blob.digest);
    if (!was_damaged && still_has(blob)) return;

    const fs::path path = blob_path(blob.digest);
    create_parents(path);
    AtomicFile file(path.parent_path(), Durability::Synced);
    copy(*image::open_verified(source, blob), file);
    file.commit(path);
  }

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override {
    return std::make_unique<FileReader>(blob_path(blob.digest));
  }

  // Checks only the size, and reads nothing.
  bool still_has(const image::Descriptor& blob) override {
    std::error_code ignored;
    return fs::file_size(blob_path(blob.digest), ignored) == blob.size;
  }

  void mark_damaged(const Digest& blob) override {
    const std::lock_guard lock(mutex_);
    damaged_blobs_.insert(blob);
  }

 private:
  fs::path blob_path(const Digest& digest) const { return root_ / "blobs" / sharded_name(digest); }
  fs::path entry_path(const Digest& name) const { return root_ / "entries" / sharded_name(name); }
  static std::string sharded_name(const Digest& digest) { return digest.hex().insert(2, "/"); }

  static void create_parents(const fs::path& path) {
    std::error_code failure;
    fs::create_directories(path.parent_path(), failure);
    if (failure) throw os_error("create " + path.parent_path().string(), failure.value());
  }

  static void write_with_parents(const fs::path& path, std::string_view data) {
    create_parents(path);
    write_file_atomically(path, data);
  }

  // Returns whether the blob was marked as damaged.
  bool clear_damage_mark(const Digest& blob) {
    const std::lock_guard lock(mutex_);
    return damaged_blobs_.erase(blob) > 0;
  }

  fs::path root_;
  std::mutex mutex_;
  std::set<Digest> damaged_blobs_;
};

// A tag has at most 128 characters. "-v1-" and the 64 hex digits of an entry's name leave this many for the
// tag that the user gave.
constexpr size_t kLongestUserTag = 60;

// A cache in a repository. Each entry has a tag of its own, TAG-v1-NAME.
// If all entries were listed under a single tag, concurrent writers would overwrite each other's additions.
class RegistryStorage final : public Storage {
 public:
  RegistryStorage(const image::Reference& reference, std::shared_ptr<registry::Repository> repository)
      : tag_prefix_(reference.tag().substr(0, kLongestUserTag) + "-v1-"),
        repository_(std::move(repository)) {}

  std::optional<std::string> find_manifest(const Digest& name) override {
    try {
      return repository_->get_manifest(tag_of(name)).json;
    } catch (const Error& error) {
      // An unknown tag is an input error. An error with a source location is about a configuration file.
      const bool is_unknown_tag = error.fault() == Fault::Input && !error.place();
      if (!is_unknown_tag) throw;
      return std::nullopt;
    }
  }

  void put_manifest(const Digest& name, const std::string& manifest) override {
    const image::Descriptor descriptor{.media_type = std::string(image::kOciManifest),
                                       .digest = Digest::of(manifest),
                                       .size = manifest.size()};
    repository_->put_manifest(tag_of(name), {descriptor, manifest});
  }

  void put_blob(const image::Descriptor& blob, image::BlobSource& source) override {
    repository_->put_blob(blob, source);
  }

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override { return repository_->open(blob); }

 private:
  std::string tag_of(const Digest& name) const { return tag_prefix_ + name.hex(); }

  std::string tag_prefix_;
  std::shared_ptr<registry::Repository> repository_;
};

}  // namespace

std::shared_ptr<Storage> open_storage(const Location& location, registry::Registries& registries) {
  if (!location.name) return std::make_shared<DirectoryStorage>(location.directory);

  const auto security = location.insecure ? registry::Security::Insecure : registry::Security::Verified;
  return std::make_shared<RegistryStorage>(*location.name, registries.repository(*location.name, security));
}

}  // namespace slipway::cache
