#pragma once

// The thorough search for damage of `slipway gc --verify`. Hashing a large store takes minutes, so the search
// comes before the collection, and holds no lock that builds wait for.

#include <set>
#include <string>
#include <vector>

#include "store/store.hpp"

namespace slipway::store {

struct Verification {
  // A message for the user about each damaged file or directory.
  std::vector<std::string> damage;
  // The directories of failed steps that have lost files. The collection must remove these directories.
  std::set<fs::path> damaged_steps;
};

// Hashes all blobs, file content and results of compiles, and checks the index (the store's SQLite database),
// the image names, the overlays' lower directories, the cache mounts and the files of failed steps.
// Removes damaged blobs, content, results and image names, and empties damaged cache mounts.
// Throws if the index is damaged.
Verification verify_store(Store& store);

}  // namespace slipway::store
