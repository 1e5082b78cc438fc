#pragma once

#include <optional>

#include "store/gc/scan.hpp"

namespace slipway::store {

struct GcResult {
  struct Share {
    std::string category;
    size_t items = 0;
    uint64_t size = 0;  // what several hold counts for the first
    size_t removed = 0;
  };
  std::vector<Share> shares;  // before
  uint64_t before = 0;
  uint64_t after = 0;
  uint64_t protected_size = 0;
  size_t broken = 0;  // records whose files were missing or damaged
  std::vector<std::string> damage;
};

struct GcOptions {
  std::optional<uint64_t> budget;
  VerifyMode verify_mode = VerifyMode::Times;
  bool dry_run = false;
};

// Removes what nothing holds and what is broken; then, until the store fits the budget, what saves the least
// time for its size and age. It never takes a named image, what a running command has pinned, or the latest
// build's steps. Other processes wait for it at their next pin.
GcResult collect_garbage(Store& store, const GcOptions& options);

}  // namespace slipway::store
