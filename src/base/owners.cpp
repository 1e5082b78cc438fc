#include "base/owners.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <sstream>

#include "base/error.hpp"
#include "base/files.hpp"

namespace slipway {
namespace {

constexpr const char* kOwnerXattr = "user.slipway.owner";

bool holds_xattrs(const struct stat& status) { return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode); }

Ownership parse_ownership(std::string_view text) {
  Ownership owner;
  std::istringstream(std::string(text)) >> owner.uid >> owner.gid >> owner.device_type >> owner.device >>
      owner.set_ids;
  return owner;
}

}  // namespace

bool is_real_root() {
  static const bool answer = [] {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{};
    if (::geteuid() != 0 || ::syscall(SYS_capget, &header, sets.data()) != 0 ||
        (sets[0].effective >> CAP_SYS_ADMIN & 1) == 0)
      return false;
    // Only the machine's own user namespace has every id.
    const fs::path map = "/proc/self/uid_map";
    return !is_file(map) || read_file(map).find(" 4294967295") != std::string::npos;
  }();
  return answer;
}

void Ownership::show_in(struct stat& status) const {
  status.st_uid = uid;
  status.st_gid = gid;
  status.st_mode |= set_ids & (S_ISUID | S_ISGID);
  if (!holds_xattrs(status) && *this != Ownership()) status.st_mtim.tv_nsec = 0;
  if (device_type == 0) return;
  status.st_mode = (status.st_mode & ~S_IFMT) | (device_type == S_IFBLK ? S_IFBLK : S_IFCHR);
  status.st_rdev = device;
  status.st_size = 0;
}

std::optional<Ownership> EmulatedOwners::read(const Fd& file, const struct stat& status) const {
  std::array<char, 80> text;
  const ssize_t size =
      holds_xattrs(status)
          ? ::getxattr(file.path().c_str(), kOwnerXattr, text.data(), text.size())
          : ::readlink((table_ / std::to_string(status.st_mtim.tv_nsec)).c_str(), text.data(), text.size());
  if (size >= 0) return parse_ownership({text.data(), static_cast<size_t>(size)});
  return errno == ENOTSUP ? std::nullopt : std::optional(Ownership());
}

int EmulatedOwners::write(const Fd& file, const struct stat& status, const Ownership& owner) const {
  const std::string path = file.path();
  const std::string text =
      fmt::format("{} {} {} {} {}", owner.uid, owner.gid, owner.device_type, owner.device, owner.set_ids);
  if (holds_xattrs(status)) {
    if (owner == Ownership())
      return ::removexattr(path.c_str(), kOwnerXattr) == 0 || errno == ENODATA ? 0 : errno;
    return ::setxattr(path.c_str(), kOwnerXattr, text.data(), text.size(), 0) == 0 ? 0 : errno;
  }
  const auto mark =
      static_cast<long>(owner == Ownership() ? 0 : Digest::of(text).prefix() % kNanosecondsPerSecond);
  if (mark != 0) {
    ::mkdir(table_.c_str(), S_IRWXU);
    if (::symlink(text.c_str(), (table_ / std::to_string(mark)).c_str()) != 0 && errno != EEXIST)
      return errno;
  }
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {status.st_mtim.tv_sec, mark}}};
  return ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0 ? 0 : errno;
}

void EmulatedOwners::give(const fs::path& path, const Ownership& owner) const {
  int code = 0;
  if (is_real_root()) {
    code = ::lchown(path.c_str(), owner.uid, owner.gid) == 0 ? 0 : errno;
  } else if (owner != Ownership()) {
    const Fd file = Fd::open(path, O_PATH | O_NOFOLLOW);
    code = write(file, file.status(), owner);
  }
  if (code != 0) throw os_error("set the owner of " + path.string(), code);
}

}  // namespace slipway
