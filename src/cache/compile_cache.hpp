#pragma once

// Keeps the results of single compiles, such as object files, in the store and in the shared caches.
// docs/compile-cache.md describes what users see.
//
// A result is filed under the "key" of its command. One key may have several results, since the same command
// can meet different headers. Each result has a "record", which says what the compile read. This library
// does not interpret records: the caller uses them to choose a result.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "cache/shared_cache.hpp"
#include "store/store.hpp"

namespace slipway::cache {

struct CompileResult {
  std::string record;
  std::vector<std::string> files;  // the content of each output
  double seconds = 0;              // how long the compile took, which tells gc what the result is worth
};

// Thread-safe. Missing or damaged data is only a miss, and a result that cannot be saved is dropped.
// The functions throw only when the build is interrupted.
class CompileCache {
 public:
  enum class Source { Store, SharedCaches };

  CompileCache(store::Store& store, SharedCache& shared_cache);
  ~CompileCache();

  // The records of the results that `source` has for `key`, the most recent first.
  std::vector<std::string> find_records(const Digest& key, Source source);
  // The files of a result whose record find_records() has returned. `record` is the digest of that record.
  // The result counts as used, and is copied to the store and to each writable shared cache that lacks it.
  std::optional<std::vector<std::string>> load_files(const Digest& key, const Digest& record,
                                                     const Destinations& destinations = {});

  // Saves a result in the store, where it survives a kill of this process. Soon afterwards, a background
  // thread publishes the result to the writable shared caches.
  void add(const Digest& key, CompileResult result, const Destinations& destinations = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace slipway::cache
