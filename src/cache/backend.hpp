// One shared cache, as entries that carry files.
//
// An entry is an OCI manifest. Its first layer is a zstd record: a head that is the caller's, the manifest of
// a tree, and for each of that tree's contents which further layer holds it. Those layers are packs: zstd
// streams of sizes and bytes. A large file has a pack of its own, and an entry lists any pack already known
// to have a content, so torch travels once however many steps install it.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "cache/storage.hpp"
#include "store/store.hpp"

namespace slipway::cache {

struct Entry {
  std::string head;
  image::NodePtr tree = image::empty_tree();
  std::vector<image::Descriptor> blobs;  // others that belong to it
};

// Safe across threads.
class Backend {
 public:
  Backend(store::Store& store, Location where, registry::Registries& registries)
      : location(std::move(where)), storage(open_storage(location, registries)), store_(store) {}

  // The tree's content stays where it is. Damage is an input error.
  std::optional<Entry> find(const Digest& name);
  // Whether the entry is there with this head.
  bool holds(const Digest& name, std::string_view head);
  // The tree's content must be in the store, and the entry's blobs in `source`. `is_wanted`, if set, is
  // asked at the last moment.
  void put(const Digest& name, const Entry& entry, image::BlobSource* source,
           const std::function<bool()>& is_wanted);

  // Of those that `find` and `put` have met.
  std::optional<image::Descriptor> pack_of(const Digest& content);
  // Adds its content to the store.
  void unpack(const image::Descriptor& pack);
  // It could not be had. Entries that list it are damaged from now on.
  void forget(const image::Descriptor& pack);

  const Location location;
  const std::shared_ptr<Storage> storage;
  std::atomic<bool> is_read = false;
  std::atomic<bool> is_written = false;

 private:
  void put_packs(const image::Node& tree);
  image::Descriptor put_pack(const store::ContentList& contents);
  image::Descriptor put_text(std::string_view type, const std::string& text);

  store::Store& store_;
  std::mutex mutex_;
  std::map<Digest, std::shared_ptr<const image::Descriptor>> packs_;  // by content
  std::set<Digest> lost_;
};

}  // namespace slipway::cache
