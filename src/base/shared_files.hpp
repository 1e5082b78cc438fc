#pragma once

// Opens files and directories that other hosts create and remove at any time, as on NFS.

#include "base/fd.hpp"

namespace slipway {

// Whether an errno says that a path does not exist. NFS says ESTALE for what another host has removed.
bool means_absent(int error_number);

// Opens for reading, with further `flags`. Returns a closed Fd if the path does not exist.
Fd open_unless_absent(const fs::path& path, int flags);

// Like open_unless_absent() for a directory, but sees a directory that another host has just created.
// Afterwards, this host also sees the names that other hosts have added to the directory.
Fd open_current_directory(const fs::path& path);

}  // namespace slipway
