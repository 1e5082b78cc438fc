#pragma once

// The format of the results of compiles in a registry.
//
// A "pack" holds the results that one build made within a few seconds. A pack is two blobs: the results'
// heads, and their bodies (store/compile_encoding.hpp). So choosing a result downloads no object files.
// Each blob ends with random bytes, so that results that are published again get a new digest. A registry
// skips the upload of a digest that it has, even if its copy is corrupt.
//
// An "index" is a blob that lists packs and their results. An OCI manifest lists the index and its packs,
// which keeps the registry from deleting those blobs. The manifest has this tag:
//
//   TAG-cc1-SERIES-COUNT-DIGEST
//
// DIGEST is the digest of the index. So the list of tags leads to every result, and nobody downloads a
// manifest, which a registry may count as a pull.
//
// After each pack, a build writes an index of all the packs in its "series", whose id SERIES is random. COUNT
// is the number of those packs, and only the highest COUNT of a series is read. When an index is full, the
// build starts another series. No tag is ever written twice, so writers cannot undo each other's work, and
// immutable tags are no obstacle.
//
// An index has these fields, in the format of base/encoding.hpp:
//
//   text              "slipway compile index 1"
//   for each pack     the digest and size of the heads, the same of the bodies, the time of writing, and the
//                     number of results
//   for each result   of that pack: the key, the record's digest, the head's size and the body's size

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cache/cache_repository.hpp"
#include "cache/compile_storage.hpp"

namespace slipway::cache {

struct PackedCompile {
  store::CompileId id;
  uint64_t head_size = 0;
  uint64_t body_size = 0;
};

struct CompilePack {
  image::Descriptor heads;
  image::Descriptor bodies;
  int64_t written = 0;  // in nanoseconds since 1970
  std::vector<PackedCompile> results;

  // The pack's name in the use logs (cache/cache_repository.hpp).
  const Digest& name() const { return heads.digest; }
};

using CompilePacks = std::vector<CompilePack>;

// Uploads the two blobs of a pack.
CompilePack upload_compile_pack(const CacheRepository& cache, std::vector<PackedCompile> results,
                                std::string heads, std::string bodies);

struct CompileIndexTag {
  std::string tag;
  std::string series;
  size_t pack_count = 0;
  Digest index;
};

struct CompileIndexTags {
  std::vector<CompileIndexTag> current;  // one for each series
  std::vector<CompileIndexTag> outdated;

  // Picks this cache's indexes from the tags of its repository.
  static CompileIndexTags among(const CacheRepository& cache, const std::vector<std::string>& tags);
};

// Downloads indexes in parallel. The result has nullopt for each index that is missing or damaged.
std::vector<std::optional<CompilePacks>> read_compile_indexes(const CacheRepository& cache,
                                                              const std::vector<CompileIndexTag>& tags);

// Whether an index of `packs` would be too large with `next` added.
bool is_compile_index_full(const CompilePacks& packs, const CompilePack& next);
std::string new_compile_series();
// Uploads an index and its manifest. Throws EntryRefused if the registry refuses the manifest, as it does if
// it lacks a pack or allows fewer layers.
void write_compile_index(const CacheRepository& cache, const std::string& series, const CompilePacks& packs);

}  // namespace slipway::cache
