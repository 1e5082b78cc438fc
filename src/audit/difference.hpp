#pragma once

// Compares two images or directories, for `slipway diff`. Each side is given as an Inventory: its file tree,
// with the facts that were extracted from its files.

#include <cstdint>
#include <string>
#include <vector>

#include "audit/report.hpp"

namespace slipway::audit {

// A value that differs. `before` is empty for something that was added, and `after` for something removed.
struct Change {
  std::string name;
  std::string before;
  std::string after;
};

// A size in bytes on each side.
struct SizeChange {
  std::string name;
  uint64_t before = 0;
  uint64_t after = 0;
};

struct Difference {
  std::vector<Change> packages;   // the versions, by "NAME (KIND)"
  std::vector<Change> targets;    // the GPU targets, by package
  std::vector<Change> config;     // the settings of the image config, with credentials redacted
  std::vector<SizeChange> sizes;  // by package or directory, with the largest change first
  SizeChange files;               // the total size of the files
  SizeChange layers;              // the total size of the layers' blobs, as pushed
  uint64_t new_layer_bytes = 0;   // what a user who has the first image must download to get the second
  std::vector<Change> paths;      // added, removed and changed paths, with a description of each side
};

// Both inventories must have been taken with Hashing::Files.
Difference compare(const Inventory& before, const Inventory& after);

}  // namespace slipway::audit
