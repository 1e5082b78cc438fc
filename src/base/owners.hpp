#pragma once

// Emulated file ownership for rootless builds.
//
// A rootless user with a single uid cannot chown a file, so the intended owner is recorded with the file.
// The build cache and the sandbox that runs steps both use these records. A file without a record
// belongs to root.
//
//   - A regular file or a directory has its record in an xattr, which overlayfs copies up with the file.
//   - A symlink, FIFO or socket cannot have user xattrs. Its record is an entry in a table on disk, and the
//     nanoseconds of its mtime are the entry's number. The mtime also survives copy-up, rename and a crash.

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "base/fd.hpp"

namespace slipway {

// Whether this process is root in the host's initial user namespace, and has CAP_SYS_ADMIN for mounting.
// Otherwise ownership is emulated.
bool is_real_root();

// The prefix of all xattrs that Slipway uses internally. They are hidden from build steps.
constexpr std::string_view kInternalXattrPrefix = "user.slipway.";
// An image's xattr that only root could set is stored with this prefix before its name.
constexpr std::string_view kStashedXattrPrefix = "user.slipway.xattr.";
// The xattr that holds the emulated owner.
constexpr const char* kOwnerXattr = "user.slipway.owner";

// The attributes of a file that only root could really set. The default value is a plain file owned by root.
struct Ownership {
  uint32_t uid = 0;
  uint32_t gid = 0;
  uint32_t device_type = 0;  // S_IFCHR or S_IFBLK if an empty regular file stands in for a device node
  uint64_t device = 0;       // the major and minor number of that device node
  uint32_t set_ids = 0;      // setuid and setgid bits, which the kernel clears when anyone but root writes

  bool operator==(const Ownership&) const = default;

  // Overwrites the real attributes in a stat() result with the emulated attributes.
  void apply_to(struct stat& status) const;
};

// Reads and writes ownership records. Safe to use from several threads and processes.
// In each function, `file` may be an O_PATH descriptor, and `status` is the real stat() result of `file`.
class EmulatedOwners {
 public:
  // `table` is the directory for the records of symlinks, FIFOs and sockets. It is created on first use.
  explicit EmulatedOwners(fs::path table) : table_(std::move(table)) {}

  const fs::path& table() const { return table_; }

  // Returns nullopt if the file system does not support user xattrs.
  std::optional<Ownership> read(const Fd& file, const struct stat& status) const;
  // Returns 0 or an errno. A symlink loses its record when its mtime is set.
  int write(const Fd& file, const struct stat& status, const Ownership& owner) const;

  // Sets the owner of a newly created file: with lchown() as real root, and otherwise with a record.
  // For a record, the file must still be writable. Throws on failure.
  void give(const fs::path& path, const Ownership& owner) const;

 private:
  fs::path table_entry(long number) const;
  int write_to_table(const Fd& file, const struct stat& status, const Ownership& owner) const;

  fs::path table_;
};

}  // namespace slipway
