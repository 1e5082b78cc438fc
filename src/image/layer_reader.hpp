#pragma once

// Reads layers and other tar archives into file trees.
//
// Nothing is extracted to disk. Metadata goes into the tree, and file content goes to a ContentSink.
// A path that passes through a symlink is resolved inside the tree, so no entry can escape the root.
//
// A directory that has no entry of its own in the archive gets Merge::Implied, which means that it keeps the
// owner and mode from the lower layers. The root always gets Merge::Implied, because container runtimes
// ignore an archive's entry for the root.
//
// `salt` must be unique to the archive. It seeds the numbers that identify hard-linked files
// (FileInfo::link_group), so that the numbers of two archives do not collide.

#include "base/digest.hpp"
#include "base/stream.hpp"
#include "image/content.hpp"
#include "image/tree.hpp"

namespace slipway::image {

// Reads an uncompressed layer, and returns the tree of its changes, in which whiteouts have become deletions.
// Reading stops at the end-of-archive marker, so bytes may be left in the stream.
NodePtr read_layer(Reader& uncompressed_tar, ContentSink& contents, const Digest& salt);

// Reads an ordinary tar archive, in which names that start with ".wh." have no special meaning.
// The archive may be compressed with gzip, bzip2, xz or zstd.
NodePtr read_archive(Reader& archive, ContentSink& contents, const Digest& salt);

// Whether read_archive() would find at least one entry. The test consumes a part of the stream.
bool is_tar_archive(Reader& file);

}  // namespace slipway::image
