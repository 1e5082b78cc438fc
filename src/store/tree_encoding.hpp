#pragma once

// Serialises a file tree to bytes, and parses it back. Such an "encoded tree" has the metadata of
// every file, but only the digests of the files' content. The tree may be a whole file system, or just
// one step's changes.
//
// The bytes are a magic text and then the root node, in the fields of base/encoding.hpp. `merge` says how a
// directory combines with an existing directory at its path, and all hard links to one file share a `link
// group` number. A node is:
//
//   type, merge, mode, uid, gid, mtime
//   for a regular file:   size, content digest, link group
//   for a link:           target
//   for a device:         device number
//   the number of xattrs, and then the name and the value of each xattr
//   for a directory:      the number of children, and then each child's name and node, sorted by name

#include <cstdint>
#include <string>
#include <string_view>

#include "base/stream.hpp"
#include "image/tree.hpp"

namespace slipway::store {

std::string encode_tree(const image::Node& root);
// Throws ErrorKind::DamagedData if the bytes are malformed. Safe for bytes from another machine.
image::NodePtr decode_tree(std::string_view bytes);

// An encoded tree takes about 60 bytes for each file. These functions never hold all the bytes in memory.
void encode_tree(const image::Node& root, Writer& out);
image::NodePtr decode_tree(Reader& stream);

struct EncodingSummary {
  Digest digest;
  uint64_t size = 0;
};
// The digest and the size of the bytes that encode_tree() gives.
EncodingSummary summarize_encoding(const image::Node& root);

// A digest of everything in a tree except file times. The digest covers which paths are hard links to each
// other, but not the ids of the link groups. So equal files give equal digests, whichever step made them.
Digest digest_of_files(const image::Node& root);

}  // namespace slipway::store
