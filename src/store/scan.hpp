#pragma once

// Reads a directory on the disk into a file tree (image/tree.hpp).

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/owners.hpp"
#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::store {

// A filter's decision about a file or a directory.
enum class Visit {
  Include,  // include the entry
  Skip,     // exclude the entry, and everything below it
  Descend,  // descend into the directory, and include it only if something below it is included
};

// `relative` is the entry's path from the start of the scan, such as "a/b".
using Filter = std::function<Visit(const std::string& relative, bool is_directory)>;

// What the scanned directory is, which decides what metadata the tree gets.
enum class ScanKind {
  RootFileSystem,  // owners are kept, and so are the xattrs that belong in an image
  Context,         // a build context: every file belongs to root, and no xattr is kept
  UpperDirectory,  // like RootFileSystem, but overlay xattrs are kept, and a metacopy file gets no digest
};

struct ScanOptions {
  ScanKind kind = ScanKind::RootFileSystem;

  // The ids of hard link groups are derived from the salt, so groups from different scans never share an id.
  Digest salt;

  // Reads a regular file, and returns the digest of its content.
  // Called once for each inode, from several threads.
  std::function<Digest(const fs::path&, const struct stat&)> read_content;

  // Optional. Without a filter, every entry is included. Called only from the thread that calls scan().
  Filter filter;

  // Optional. Looks up a batch of files in a cache of digests, and returns a result for each file.
  // Only the files without a cached digest are passed to `read_content`. Called from several threads.
  std::function<std::vector<std::optional<Digest>>(const std::vector<struct stat>&)> find_cached_digests;

  // Set this for a directory that steps have written to. A rootless process then reports the emulated owners,
  // modes and xattrs (store/rootless_files.hpp).
  const EmulatedOwners* owners = nullptr;
};

// Returns the tree at `path`, which may be a single file. Symlinks are not followed. Sockets are left out.
image::NodePtr scan(const fs::path& path, const ScanOptions& options);

// Scans a directory as a root file system, and adds the content of its files to `contents`.
image::NodePtr scan_directory(const fs::path& directory, ContentStore& contents);

// Returns the node for `path` alone, without xattrs, a content digest or children.
// Returns null if the path does not exist or is a socket.
image::NodePtr peek(const fs::path& path);

}  // namespace slipway::store
