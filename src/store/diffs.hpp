#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "base/digest.hpp"
#include "base/once.hpp"
#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::store {

// Names a stored diff.
struct DiffRef {
  Digest manifest;  // of the serialised diff, which is kept as content
  uint64_t manifest_size = 0;
  Digest files;  // the same with the times left out: equal for two runs that made the same files
  bool empty = false;
  uint64_t tar_size = 0;  // at most, as a layer

  // As a value of the index.
  std::string encode() const;
  static DiffRef decode(std::string_view text);
};

// Diffs by the digest of their manifest. One that was saved or loaded stays in memory. Safe across threads.
class DiffStore {
 public:
  DiffStore(ContentStore& contents, Lease& lease) : contents_(contents), lease_(lease) {}

  // The content of its files must have been added; it is flushed here.
  DiffRef save(const image::NodePtr& diff);
  // The same for one whose content is still with the supplier. No record of the index may name it yet.
  DiffRef expect(const image::NodePtr& diff);
  // Only in memory, for this process.
  DiffRef hold(const image::NodePtr& diff);
  image::NodePtr load(const DiffRef& diff);

 private:
  DiffRef keep(const image::NodePtr& diff, const Digest& manifest, uint64_t size);

  ContentStore& contents_;
  Lease& lease_;
  PerKey<Digest, Once<image::NodePtr>> loaded_;
};

}  // namespace slipway::store
