#pragma once

// Saves and loads "diffs": trees of the files that a build step or a layer added, changed or deleted. A
// diff is kept in the ContentStore as an "encoded tree", a serialised list of paths with their metadata
// and content digests.

#include <cstdint>
#include <mutex>
#include <string>

#include "base/digest.hpp"
#include "base/once.hpp"
#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::store {

// Refers to a stored diff, and tells enough about the diff that most callers need not load it.
struct DiffRef {
  // The digest and the size of the encoded tree.
  Digest encoded_digest;
  uint64_t encoded_size = 0;
  // A digest that ignores file times. Two runs that made the same files have the same value.
  Digest files;
  // Whether the diff changes nothing.
  bool empty = false;
  // An upper bound on the size of the diff as an uncompressed layer.
  uint64_t tar_size = 0;

  // The form in which the index, Slipway's SQLite key-value table, holds a DiffRef.
  std::string encode() const;
  static DiffRef decode(std::string_view bytes);
};

// Thread-safe. A diff that has been saved or loaded stays in memory.
class DiffStore {
 public:
  DiffStore(ContentStore& contents, Lease& lease) : contents_(contents), lease_(lease) {}

  // Stores a diff. The content of its files must have been added, or be available from the ContentStore's
  // supplier, a callback that downloads from the caches of --cache-from. The content is fetched
  // and flushed here.
  DiffRef save(const image::NodePtr& diff);
  // Stores a diff, but leaves the content of its files with the supplier.
  // No record of the index may refer to the diff until that content has arrived.
  DiffRef save_without_content(const image::NodePtr& diff);
  // Keeps a diff in memory only, so that load() works in this process.
  DiffRef hold(const image::NodePtr& diff);

  image::NodePtr load(const DiffRef& diff);

 private:
  // Unlike a Once, a slot does not remember a failure: a lost diff may be saved again by the same process.
  struct Slot {
    std::mutex mutex;
    image::NodePtr diff;
  };

  DiffRef add_to_memory(const image::NodePtr& diff, const Digest& encoded_digest, uint64_t encoded_size);

  ContentStore& contents_;
  Lease& lease_;
  PerKey<Digest, Slot> in_memory_;  // by the digest of the encoded tree
};

}  // namespace slipway::store
