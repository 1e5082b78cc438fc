#pragma once

// What the store remembers of past builds: their logs, and when each record was last used.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "store/store.hpp"

namespace slipway::store {

// The numbers of the builds whose logs the store has, the newest first.
std::vector<uint64_t> build_numbers(const Store& store);

// Records the current time as the last use of every record that this process has pinned (marked as in use).
// gc keeps recently used records longer.
void record_uses(Store& store);

// When a record was last used, in nanoseconds since 1970, rounded down to the hour.
// A record with no noted use counts as used in the current hour.
int64_t last_use_of(Store& store, const ItemId& record);

// The record whose last use is stored under `key`, which is the key of a record of the kind Used.
ItemId record_of_use_key(std::string_view key);

}  // namespace slipway::store
