// Reads a file that a step with emulated owners left as root's step would have left it.
#pragma once

#include "base/owners.hpp"

namespace slipway::store {

// Corrects a file's status by its marks. A file that its owner may not read is opened up for good, and its
// mode becomes one more mark.
void read_marks(const EmulatedOwners& owners, const fs::path& path, struct stat& status);

// Empty for an xattr that is a mark.
std::string name_in_image(std::string_view xattr);
std::string value_in_image(const std::string& xattr, std::string value);

}  // namespace slipway::store
