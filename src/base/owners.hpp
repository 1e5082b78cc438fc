// A user with a single id cannot give files away, so their owners are written beside them. The store and the
// sandbox both read and write these marks; a file with none is root's.
//
//   files and directories   an xattr, which an overlay copies up with the file
//   links and the like  can hold no user's xattr. The nanoseconds of their modification time name an entry of
//                       a table instead. That too survives a copy-up, a rename and a crash.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string_view>

#include "base/fd.hpp"

namespace slipway {

// Whether this process is the machine's root, with the right to mount. If not, owners are emulated.
bool is_real_root();

// All xattrs that begin so are ours. A step never sees them.
constexpr std::string_view kMarkXattrs = "user.slipway.";
// Before the name of an image's xattr that only root could set.
constexpr std::string_view kStashedXattrs = "user.slipway.xattr.";

struct Ownership {
  uint32_t uid = 0;
  uint32_t gid = 0;
  uint32_t device_type = 0;  // S_IFCHR or S_IFBLK, if this empty file stands for a device
  uint64_t device = 0;
  uint32_t set_ids = 0;  // setuid and setgid bits that a write would clear, unless it is real root's

  bool operator==(const Ownership&) const = default;
  // Makes a file's status say so.
  void show_in(struct stat& status) const;
};

// Descriptors may be of O_PATH, and `status` is the file's. Safe across threads and processes.
class EmulatedOwners {
 public:
  // The table is a directory, which is made when it is first needed.
  explicit EmulatedOwners(fs::path table) : table_(std::move(table)) {}
  const fs::path& table() const { return table_; }

  // Unset where the file system holds no marks.
  std::optional<Ownership> read(const Fd& file, const struct stat& status) const;
  // Returns 0 or an errno. A link's mark lasts until its time is set.
  int write(const Fd& file, const struct stat& status, const Ownership& owner) const;
  // For a file that is still writable, or for root's chown.
  void give(const fs::path& path, const Ownership& owner) const;

 private:
  fs::path table_;
};

}  // namespace slipway
