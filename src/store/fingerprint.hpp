#pragma once

// Tells whether an overlay's lower directory is still exactly as Slipway wrote it.
//
// A directory's "fingerprint" is a digest of the path, inode number, change time (ctime), mode, owner and
// size of every entry. The kernel sets the ctime at any change to a file's data, xattrs or links, and no
// program can set a ctime back. So a deletion, a truncation, a lost xattr and a trip through an archive each
// change the fingerprint, which costs one stat() for each entry.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "base/owners.hpp"

namespace slipway::store {

struct Fingerprint {
  Digest digest;
  size_t entry_count = 0;
  uint64_t disk_usage = 0;  // in bytes
};

// A directory that is missing has no entries.
Fingerprint fingerprint_of(const fs::path& directory, const EmulatedOwners& owners);

// What the store's index records about a lower directory (RecordKind::Directory in store/kind.hpp).
// The record is stored as the text "SIZE FINGERPRINT".
struct DirectoryRecord {
  uint64_t disk_usage = 0;
  // Release 0.1.0 recorded only the size. A directory without a fingerprint is never mounted.
  std::optional<Digest> fingerprint;

  std::string format() const;
  // What is malformed is left unset.
  static DirectoryRecord parse(std::string_view value);
};

}  // namespace slipway::store
