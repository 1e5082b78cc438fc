#pragma once

// Tells whether a directory that steps have written, such as a cache mount, has since lost anything.
//
// An "inventory" is a file beside the directory, with a hash of each entry's path, type, mode, owner, size,
// mtime and xattrs. A faithful copy of the directory still matches the inventory. A deletion, a truncation or
// a lost xattr does not. Added files do no harm.
//
// While steps are changing the directory, the inventory only identifies the directory's inode. So the files
// of a killed build count as intact where they are, but a copy of those files does not.

#include <string>
#include <utility>
#include <vector>

#include "base/owners.hpp"

namespace slipway::store {

class Inventory {
 public:
  enum class Scope {
    Everything,
    Subdirectories,  // the files directly in the directory are Slipway's own, and are not listed
  };
  enum class Verdict {
    Intact,
    Damaged,
    Unknown,  // the inventory does not exist
  };

  // `file` is where the inventory is kept. `owners` must outlive this object.
  Inventory(fs::path directory, Scope scope, fs::path file, const EmulatedOwners& owners)
      : directory_(std::move(directory)), scope_(scope), file_(std::move(file)), owners_(owners) {}

  // The inventory of a step's upper directory.
  static Inventory of_upper_directory(const fs::path& upper, const EmulatedOwners& owners);

  // Call before a step changes the directory.
  void begin_changes() const;
  // Lists the directory. Nothing may be changing the directory. After a failure, as on a full disk, the
  // inventory stays as begin_changes() left it.
  void try_take() const;
  // Makes every later check() return Verdict::Damaged.
  void condemn() const;

  Verdict check() const;

 private:
  std::vector<uint64_t> sorted_marks() const;
  void write(const std::string& bytes) const;

  fs::path directory_;
  Scope scope_;
  fs::path file_;
  const EmulatedOwners& owners_;
};

}  // namespace slipway::store
