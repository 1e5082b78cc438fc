#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

#include "base/owners.hpp"
#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::store {

// What a walk does with an entry.
enum class Visit {
  Take,
  Skip,
  Search,  // a directory that is kept only if something in it is taken
};

// Decides by the path below the start of the walk, such as "a/b".
using Filter = std::function<Visit(const std::string& relative, bool is_directory)>;

enum class ScanOf {
  RootFileSystem,  // owners and all xattrs are kept
  Context,         // everything belongs to root, and no xattr is kept
  UpperDirectory,  // the overlay's own xattrs are kept too, and a metacopy file gets no digest
};

constexpr std::string_view kOverlayXattrs = "trusted.overlay.";

struct ScanRules {
  ScanOf of = ScanOf::RootFileSystem;
  Digest salt;  // for link groups
  // Gives a regular file's digest. Called from several threads, once for each inode.
  std::function<Digest(const fs::path&, const struct stat&)> take;
  Filter filter;  // unset takes all
  // If set, gives the contents that are known without reading, for many files at a time. The rest go to
  // `take`.
  std::function<std::vector<std::optional<Digest>>(const std::vector<struct stat>&)> recall;
  // For a directory that steps have written to. Unless this process is root, their marks then count.
  const EmulatedOwners* owners = nullptr;
};

// The tree at `path`, which may be a single file. Links are not followed, and sockets are left out.
image::NodePtr scan(const fs::path& path, const ScanRules& rules);

// A directory as a root file system, with its content added to the store.
image::NodePtr scan_directory(const fs::path& directory, ContentStore& contents);

// One entry, without content or children; null if it does not exist or is a socket.
image::NodePtr peek(const fs::path& path);

}  // namespace slipway::store
