#pragma once

// What the store, Slipway's local data directory, remembers of past builds: their logs, and when each record
// in its database, such as a cached step, was last used.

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

// Each last use is itself stored as a record, of the kind Used. Given the key of a Used record, returns the
// record whose use it describes.
ItemId record_of_use_key(std::string_view key);

}  // namespace slipway::store
