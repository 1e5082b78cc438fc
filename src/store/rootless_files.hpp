#pragma once

// Reads the files of a rootless step as if root had run the step.
//
// A rootless process cannot chown files, create devices or set most xattrs. Slipway records such metadata in
// xattrs named "user.slipway.*" instead (base/owners.hpp). The functions here translate those records back.

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "base/owners.hpp"

namespace slipway::store {

// Replaces the owner, mode and device in `status` with the emulated values of the file at `path`.
// If the file's mode forbids its owner to read, the mode on the disk is changed permanently. The original
// mode is then kept in an xattr, so later calls still report it.
void apply_emulated_status(const EmulatedOwners& owners, const fs::path& path, struct stat& status);

// The name that an xattr on the disk would have under root. Empty for an xattr of Slipway's own.
std::string xattr_name_under_root(std::string_view name_on_disk);
// The value that an xattr would have under root. `name` is a result of xattr_name_under_root().
std::string xattr_value_under_root(const std::string& name, std::string value_on_disk);

}  // namespace slipway::store
