#pragma once

// A manifest is a tree or a diff as bytes: the text "slipway manifest 1", then the root node. A node is its
// type, merge, mode, uid, gid and time; what its type needs (size, digest and link group; target; device);
// its xattrs; and for a directory the number of children, then each one's name and node, in the order of the
// names.

#include <string>
#include <string_view>

#include "image/tree.hpp"

namespace slipway::store {

std::string encode_tree(const image::Node& root);
image::NodePtr decode_tree(std::string_view bytes);

// A digest of all that a tree holds apart from times. Hard links count by which names they join, not by the
// numbers of their groups, so equal files give equal digests whichever step made them.
Digest digest_of_files(const image::Node& root);

}  // namespace slipway::store
