#pragma once

// Chooses the directory for the "local half" of the store, Slipway's data directory. The local half has the
// index (an SQLite database), the file content, the overlay directories and the cache mounts.
//
// On a cluster, the store is often in a home directory on a network file system, which supports neither an
// overlay's upper directory nor the index. The local half then moves to the node's scratch disk.

#include <optional>
#include <string>

#include "base/fd.hpp"

namespace slipway::store {

// The name that unsuitable_file_system() has for an overlay.
constexpr const char* kOverlayfs = "overlayfs";

// Returns the name of the directory's file system, such as "NFS", if that file system cannot hold the local
// half. Returns nullopt for any other file system.
std::optional<std::string> unsuitable_file_system(const fs::path& directory);

// Whether the kernel refuses to run the programs in `directory`.
bool is_mounted_noexec(const fs::path& directory);

// Returns ROOT/local, unless the node has a fitter disk or $SLIPWAY_SCRATCH is set. In those cases, returns a
// path in node_scratch() that is unique to the store. A file system is unfit if it is unsuitable, and for a
// rootless build also if it lacks user xattrs or is mounted with noexec.
// `creation_time` distinguishes the store from a deleted store that had the same path.
fs::path local_half_path(const fs::path& root, const std::string& creation_time);

// Returns the user's private directory on the node's scratch disk, and creates the directory if necessary.
// Returns nullopt if the node has no suitable disk.
std::optional<fs::path> node_scratch();

// Whether the local half at `local` is on the node's scratch disk.
bool is_on_scratch(const fs::path& local);

}  // namespace slipway::store
