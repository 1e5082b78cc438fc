// Reads and writes the records that hold the emulated owner of a file in a rootless build, which cannot call
// chown(). A regular file or a directory has its record in an xattr. For other files, the record is an entry
// in a table directory, and the nanoseconds of the file's mtime hold the entry's number.
//
// A record is the text "UID GID DEVICE_TYPE DEVICE SET_IDS", in decimal.
//
// A table entry is a symlink whose name is the entry's number and whose target is the record.
// symlink() creates name and content in one atomic step, so the table needs no lock.
// The number is a hash of the record, so all processes choose the same entry for the same owner.

#include "base/owners.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <sstream>

#include "base/error.hpp"
#include "base/files.hpp"

namespace slipway {
namespace {

// Enough for five numbers with their separators.
constexpr size_t kMaxRecordSize = 80;

bool supports_user_xattrs(const struct stat& status) {
  return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
}

std::string format_record(const Ownership& owner) {
  return fmt::format("{} {} {} {} {}", owner.uid, owner.gid, owner.device_type, owner.device, owner.set_ids);
}

Ownership parse_record(std::string_view record) {
  std::istringstream fields{std::string(record)};
  Ownership owner;
  fields >> owner.uid >> owner.gid >> owner.device_type >> owner.device >> owner.set_ids;
  return owner;
}

// Converts the return value of a system call to 0 or an errno.
int errno_of(int result) { return result == 0 ? 0 : errno; }

// Returns 0 or an errno.
int write_to_xattr(const Fd& file, const Ownership& owner) {
  const std::string path = file.path();
  if (owner == Ownership()) {
    const int error = errno_of(::removexattr(path.c_str(), kOwnerXattr));
    return error == ENODATA ? 0 : error;
  }
  const std::string record = format_record(owner);
  return errno_of(::setxattr(path.c_str(), kOwnerXattr, record.data(), record.size(), 0));
}

bool has_cap_sys_admin() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities{};
  if (::syscall(SYS_capget, &header, capabilities.data()) != 0) return false;
  return (capabilities[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0;
}

// Only the initial user namespace maps all 4294967295 uids. A kernel without user namespaces has no map.
bool is_in_initial_user_namespace() {
  const fs::path uid_map = "/proc/self/uid_map";
  return !is_file(uid_map) || read_file(uid_map).find(" 4294967295") != std::string::npos;
}

}  // namespace

bool is_real_root() {
  static const bool result = ::geteuid() == 0 && has_cap_sys_admin() && is_in_initial_user_namespace();
  return result;
}

void Ownership::apply_to(struct stat& status) const {
  status.st_uid = uid;
  status.st_gid = gid;
  status.st_mode |= set_ids & (S_ISUID | S_ISGID);

  const bool mtime_holds_entry_number = !supports_user_xattrs(status) && *this != Ownership();
  if (mtime_holds_entry_number) status.st_mtim.tv_nsec = 0;

  if (device_type != 0) {
    const mode_t file_type = device_type == S_IFBLK ? S_IFBLK : S_IFCHR;
    status.st_mode = (status.st_mode & ~S_IFMT) | file_type;
    status.st_rdev = device;
    status.st_size = 0;
  }
}

fs::path EmulatedOwners::table_entry(long number) const { return table_ / std::to_string(number); }

std::optional<Ownership> EmulatedOwners::read(const Fd& file, const struct stat& status) const {
  std::array<char, kMaxRecordSize> record;
  ssize_t size = 0;
  if (supports_user_xattrs(status)) {
    size = ::getxattr(file.path().c_str(), kOwnerXattr, record.data(), record.size());
  } else {
    size = ::readlink(table_entry(status.st_mtim.tv_nsec).c_str(), record.data(), record.size());
  }

  if (size >= 0) return parse_record({record.data(), static_cast<size_t>(size)});
  if (errno == ENOTSUP) return std::nullopt;
  return Ownership();
}

int EmulatedOwners::write(const Fd& file, const struct stat& status, const Ownership& owner) const {
  if (supports_user_xattrs(status)) return write_to_xattr(file, owner);
  return write_to_table(file, status, owner);
}

int EmulatedOwners::write_to_table(const Fd& file, const struct stat& status, const Ownership& owner) const {
  // The number 0 has no entry, and so means root.
  const std::string record = format_record(owner);
  long number = 0;
  if (owner != Ownership()) number = static_cast<long>(Digest::of(record).prefix() % kNanosecondsPerSecond);

  if (number != 0) {
    ::mkdir(table_.c_str(), S_IRWXU);
    const int error = errno_of(::symlink(record.c_str(), table_entry(number).c_str()));
    if (error != 0 && error != EEXIST) return error;
  }

  const timespec unchanged_atime{.tv_sec = 0, .tv_nsec = UTIME_OMIT};
  const timespec mtime{.tv_sec = status.st_mtim.tv_sec, .tv_nsec = number};
  const std::array<timespec, 2> times{unchanged_atime, mtime};
  return errno_of(::utimensat(AT_FDCWD, file.path().c_str(), times.data(), 0));
}

void EmulatedOwners::give(const fs::path& path, const Ownership& owner) const {
  int error = 0;
  if (is_real_root()) {
    error = errno_of(::lchown(path.c_str(), owner.uid, owner.gid));
  } else if (owner != Ownership()) {
    const Fd file = Fd::open(path, O_PATH | O_NOFOLLOW);
    error = write(file, file.status(), owner);
  }
  if (error != 0) throw os_error("set the owner of " + path.string(), error);
}

}  // namespace slipway
