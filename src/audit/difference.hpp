#pragma once

#include "audit/report.hpp"

namespace slipway::audit {

// Something that two images have different values of. An empty value is none.
struct Change {
  std::string name;
  std::string before;
  std::string after;
};

struct SizeChange {
  std::string name;
  uint64_t before = 0;
  uint64_t after = 0;
};

struct Difference {
  std::vector<Change> packages;
  std::vector<Change> targets;    // by package
  std::vector<Change> config;     // with credentials hidden
  std::vector<SizeChange> sizes;  // by package or directory, the largest change first
  SizeChange files;
  SizeChange layers;             // as they are pushed
  uint64_t new_layer_bytes = 0;  // that someone who has the first must fetch for the second
  std::vector<Change> paths;     // files that are added, removed or changed; the values say how
};

// The inventories must have true hashes of their files.
Difference compare(const Inventory& before, const Inventory& after);

}  // namespace slipway::audit
