#pragma once

// Sets aside a little disk space and a few inodes in the store, Slipway's local data directory. Opening the
// store creates files, so without this "reserve" the garbage collector could not start on a full disk.

#include "base/fd.hpp"

namespace slipway::store {

// Why a command opens the store. Only a command that frees space gets the reserved inodes, since a build
// would use them up.
enum class Purpose { General, FreeingSpace };

// Gives up the reserve if the disk is full, and creates the reserve if the disk has room.
// `local` is Store::local().
void update_reserve(const fs::path& local, Purpose purpose);

// Whether the file system has too few free inodes for a build to start.
bool is_short_of_inodes(const fs::path& directory);

}  // namespace slipway::store
