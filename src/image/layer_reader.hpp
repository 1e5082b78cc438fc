#pragma once

// Tar archives to trees. Nothing here touches the disk: a path that leads through a link of the archive is
// resolved within the tree, so no entry can reach outside it.
//
// Directories that have no entry of their own are Merge::Implied, and so is the root, whose entry is ignored
// as runtimes ignore it. `salt` must be unique to the archive: its link groups are derived from it.

#include "base/digest.hpp"
#include "base/stream.hpp"
#include "image/content.hpp"
#include "image/tree.hpp"

namespace slipway::image {

// A layer as a diff. Reading stops at the archive's end mark, which may come before the stream's end.
NodePtr read_layer(Reader& plain_tar, ContentSink& contents, const Digest& salt);

// A tar archive, plain or compressed by gzip, bzip2, xz or zstd, in which ".wh." names are not special.
NodePtr read_archive(Reader& archive, ContentSink& contents, const Digest& salt);

// Whether read_archive would find a first entry. Consumes some of the stream.
bool is_tar_archive(Reader& file);

}  // namespace slipway::image
