// Reads the free blocks and inodes of a file system, and the user's and the group's quotas on it.
// A project quota needs no code of its own, since statfs() reports that quota for the project's directories.

#include "engine/run/disk.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/quota.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <optional>

#include "base/error.hpp"

namespace slipway::engine {
namespace {

// ext4 keeps 2% of its blocks, but at most 4,096, even from root. statfs() counts those blocks as free.
constexpr uint64_t kExt4InternalReserveDivisor = 50;
constexpr uint64_t kLargestExt4InternalReserve = 4096;

// The unit of a quota's block limits, in bytes.
constexpr uint64_t kQuotaBlockSize = 1024;

// Unset if quotas of this type are turned off, or cannot be read.
std::optional<dqblk> read_quota(const Fd& directory, int type) {
  unsigned id = ::geteuid();
  if (type == GRPQUOTA) id = ::getegid();
  const auto command = static_cast<int>(QCMD(static_cast<unsigned>(Q_GETQUOTA), type));

  dqblk quota{};
  if (::syscall(SYS_quotactl_fd, directory.get(), command, id, &quota) == 0) return quota;
  if (errno != ENOSYS) return std::nullopt;

  // Before Linux 5.14, a quota can be read only through the path of the block device.
  const dev_t device = directory.status().st_dev;
  const std::string path = fmt::format("/dev/block/{}:{}", major(device), minor(device));
  if (::quotactl(command, path.c_str(), static_cast<int>(id), reinterpret_cast<char*>(&quota)) == 0) {
    return quota;
  }
  return std::nullopt;
}

// One resource of a quota. A limit of 0 means no limit.
struct QuotaLimit {
  uint64_t used;
  uint64_t soft;
  uint64_t hard;
  uint64_t grace_end;  // when the soft limit starts to be enforced; 0 while the use is below that limit

  uint64_t room() const {
    const bool has_grace_ended = grace_end != 0 && grace_end <= static_cast<uint64_t>(std::time(nullptr));
    if (soft != 0 && has_grace_ended) return 0;
    if (hard == 0) return Room::kUnlimited;
    return hard - std::min(used, hard);
  }
};

void limit_to_quota(Room& room, const dqblk& quota) {
  const QuotaLimit bytes{.used = quota.dqb_curspace,
                         .soft = quota.dqb_bsoftlimit * kQuotaBlockSize,
                         .hard = quota.dqb_bhardlimit * kQuotaBlockSize,
                         .grace_end = quota.dqb_btime};
  const QuotaLimit inodes{.used = quota.dqb_curinodes,
                          .soft = quota.dqb_isoftlimit,
                          .hard = quota.dqb_ihardlimit,
                          .grace_end = quota.dqb_itime};
  room.bytes = std::min(room.bytes, bytes.room());
  room.inodes = std::min(room.inodes, inodes.room());
}

uint64_t writable_blocks(const struct statfs& status, Disk::Reserve reserve) {
  const bool can_use_reserve = reserve == Disk::Reserve::Usable && status.f_type == EXT4_SUPER_MAGIC;
  if (!can_use_reserve) return status.f_bavail;

  const uint64_t internal_reserve =
      std::min<uint64_t>(status.f_blocks / kExt4InternalReserveDivisor, kLargestExt4InternalReserve);
  const uint64_t with_reserve = status.f_bfree - std::min<uint64_t>(internal_reserve, status.f_bfree);
  return std::max<uint64_t>(status.f_bavail, with_reserve);
}

// Other file systems, such as Btrfs and ZFS, have quotas that quotactl() does not show.
bool shows_all_quotas(const struct statfs& status) {
  return status.f_type == EXT4_SUPER_MAGIC || status.f_type == XFS_SUPER_MAGIC ||
         status.f_type == TMPFS_MAGIC;
}

}  // namespace

Disk::Disk(const fs::path& directory, Reserve reserve)
    : directory_(Fd::open(directory, O_PATH | O_DIRECTORY)), reserve_(reserve) {
  struct statfs status {};
  if (::fstatfs(directory_.get(), &status) != 0) throw os_error("examine " + directory.string());
  if (status.f_blocks > 0) size_.bytes = status.f_blocks * status.f_frsize;
  if (status.f_files > 0) size_.inodes = status.f_files;

  for (const int type : {USRQUOTA, GRPQUOTA}) {
    if (read_quota(directory_, type)) quota_types_.push_back(type);
  }
  may_have_quota_ = !quota_types_.empty() || !shows_all_quotas(status);
}

Room Disk::room() const {
  Room room;
  struct statfs status {};
  if (::fstatfs(directory_.get(), &status) == 0) {
    // A file system without a limit reports a total of 0.
    if (status.f_blocks > 0) room.bytes = writable_blocks(status, reserve_) * status.f_frsize;
    if (status.f_files > 0) room.inodes = status.f_ffree;
  }
  for (const int type : quota_types_) {
    if (const std::optional<dqblk> quota = read_quota(directory_, type)) limit_to_quota(room, *quota);
  }
  return room;
}

}  // namespace slipway::engine
