#pragma once

// A Backend reads and writes the entries of one shared cache, which is a build cache in a directory or a
// registry that several machines use. The bytes of an entry's files come from, and are downloaded to, the
// "store", Slipway's local directory of images and cached steps.
//
// An entry is stored as an OCI manifest, with these layers:
//
//   the record    the caller's own bytes (the "head"), the encoded file tree, and which pack has each file
//   packs         compressed blobs that hold the content of the tree's files (cache/pack.hpp)
//   other blobs   such as the layers of an image
//
// If an existing pack is known to hold a file's content, a new entry lists that pack again.
// So a large library such as PyTorch is uploaded once, however many steps install it.

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cache/pack_plan.hpp"
#include "cache/storage.hpp"
#include "image/documents.hpp"
#include "store/store.hpp"

namespace slipway::cache {

struct Entry {
  // Any bytes that the caller wants to store, such as an encoded StepResult.
  std::string head;
  image::NodePtr tree = image::empty_tree();
  // Further blobs that belong to the entry.
  std::vector<image::Descriptor> blobs;
  // The names of the entries that pruning should keep for as long as this entry. find() leaves this empty.
  std::vector<Digest> needs;
};

enum class Access { Read, Write };

// Thread-safe.
class Backend {
 public:
  Backend(store::Store& store, Location location, registry::Registries& registries)
      : store_(store),
        location_(std::move(location)),
        storage_(open_storage(location_, registries, store.index())) {}

  const Location& location() const { return location_; }
  const std::shared_ptr<Storage>& storage() const { return storage_; }

  // Whether the build reads from this cache, and whether it writes to this cache. Both start disabled.
  bool is_enabled(Access access) const { return access == Access::Read ? is_readable_ : is_writable_; }
  // Returns the previous setting.
  bool set_enabled(Access access, bool enabled);

  // Fetches an entry, but not the content of its files.
  // Returns nullopt if there is no such entry, or if the entry lists a blob that is known to be lost.
  // Throws Fault::Input if the entry is damaged.
  std::optional<Entry> find(const Digest& name);
  // Whether the cache has an intact entry with this name and this head.
  // Once the cache has refused to replace an entry, any head will do.
  bool contains(const Digest& name, std::string_view head);

  // Uploads an entry. The store must have the content of the entry's tree, and `blob_source` must have the
  // entry's blobs. If `should_commit` is set, it is called just before the entry would become visible, and
  // can prevent that by returning false. Throws EntryRefused if the cache does not accept this entry.
  void put(const Digest& name, const Entry& entry, image::BlobSource* blob_source,
           const std::function<bool()>& should_commit);
  // Counts a refusal, and returns how many entries have been refused since put() last succeeded.
  unsigned count_refusal() { return ++refusals_in_a_row_; }

  // The pack that holds the file bytes with the digest `content`. Only the packs that find() and put() have
  // come across are known.
  std::optional<image::Descriptor> pack_of(const Digest& content);
  // Downloads a pack, and adds all its content to the store.
  void fetch_pack(const image::Descriptor& pack);
  // Reports that a blob is missing or damaged. Entries that list the blob count as misses, until put()
  // uploads the blob again.
  void mark_lost(const image::Descriptor& blob);

 private:
  using PackPtr = std::shared_ptr<const image::Descriptor>;

  // backend.cpp
  std::optional<Entry> read_entry(const Digest& name, const std::vector<image::Descriptor>& layers);
  bool check_blobs(const std::vector<image::Descriptor>& blobs);
  bool is_lost(const image::Descriptor& blob);
  void unmark_lost(const std::vector<image::Descriptor>& blobs);

  // backend_write.cpp
  image::Document upload_blobs(const Digest& name, const Entry& entry, image::BlobSource* blob_source,
                               size_t pack_limit);
  std::vector<PlannedPack> plan_packs(const store::ContentList& contents);
  std::vector<PlannedPack> upload_packs(const store::ContentList& contents, size_t pack_limit);
  image::Descriptor upload_pack(const store::ContentList& contents);
  image::Descriptor upload_record(const std::string& record);
  image::Descriptor upload_config();

  store::Store& store_;
  const Location location_;
  const std::shared_ptr<Storage> storage_;
  std::atomic<size_t> pack_limit_ = storage_->pack_limit();  // lowered when the cache refuses more layers
  std::atomic<bool> has_immutable_tags_ = false;
  std::atomic<unsigned> refusals_in_a_row_ = 0;
  std::atomic<bool> is_readable_ = false;
  std::atomic<bool> is_writable_ = false;

  std::mutex mutex_;  // guards the two members below
  std::map<Digest, PackPtr> pack_by_content_;
  std::set<Digest> lost_blobs_;
};

}  // namespace slipway::cache
