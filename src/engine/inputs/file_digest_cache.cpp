// Caches the digests of context files, and decides when a cached digest can be trusted.
//
// A record's key is the file's device and inode. The value is a "stamp" followed by the digest. The stamp
// holds the identity of the mount, and the file's size, modification time and change time. A program can set
// the modification time back but not the change time, so an unchanged stamp means unchanged content, provided
// that:
//   - The file system really keeps change times. A file system image can hold any times, and two images can
//     agree in every inode and time.
//   - The file system has stayed mounted. Device numbers are reused, and an unmounted disk can be edited.

#include "engine/inputs/file_digest_cache.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/units.hpp"

namespace slipway::engine {
namespace {

// File systems round their timestamps, so a file that has just changed can change again and keep its stamp.
// A digest is cached only if the file's last change is older than this margin.
// A younger file is simply read again by the next build.
constexpr int64_t kTimestampMargin = 2 * kNanosecondsPerSecond;

// An unsaved digest takes about 150 bytes of memory. A smaller number means more transactions.
constexpr size_t kMostUnsavedDigests = 65'536;

// The types of the file systems that <linux/magic.h> lacks.
constexpr int64_t kBcachefsType = 0xca451a4e;
constexpr int64_t kBeegfsType = 0x19830326;
constexpr int64_t kCephType = 0x00c36400;
constexpr int64_t kGpfsType = 0x47504653;
constexpr int64_t kLustreType = 0x0bd00bd0;
constexpr int64_t kZfsType = 0x2fc12fc1;

// STATX_MNT_ID_UNIQUE asks for a mount id that is never reused. Before Linux 6.8, the kernel ignores the flag
// and gives an id that may be reused.
constexpr unsigned kStatxUniqueMountId = 0x4000;

std::string inode_key(const struct stat& status) {
  return Encoder().number(status.st_dev).number(status.st_ino).bytes();
}

struct statx mount_status(const Fd& file) {
  // A kernel that has no statx() leaves the id at 0.
  struct statx status {};
  ::statx(file.get(), "", AT_EMPTY_PATH, STATX_MNT_ID | kStatxUniqueMountId, &status);
  return status;
}

MountIdentity uniqueness_of_mount(const struct statx& mount, const struct statfs& file_system, dev_t device) {
  if ((mount.stx_mask & kStatxUniqueMountId) != 0) return MountIdentity::Unique;

  // A host's root file system stays mounted until the next boot. A container's root is an overlay.
  struct stat root {};
  const bool is_root_file_system = ::stat("/", &root) == 0 && root.st_dev == device;
  if (is_root_file_system && file_system.f_type != OVERLAYFS_SUPER_MAGIC) return MountIdentity::Unique;
  return MountIdentity::Reusable;
}

uint64_t identity_of_mount(const struct statx& status, const struct statfs& file_system) {
  static const std::string boot = store::current_boot();
  KeyHasher hash("mount 1");
  hash.add("boot", boot).add("mount", uint64_t{status.stx_mnt_id});
  for (const int half : file_system.f_fsid.__val) hash.add("file system", static_cast<uint64_t>(half));
  return hash.finish().prefix();
}

}  // namespace

ChangeTimes change_times_of(int64_t type) {
  switch (type) {
    case BTRFS_SUPER_MAGIC:
    case EXT4_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case XFS_SUPER_MAGIC:
    case kBcachefsType:
    case kZfsType: return ChangeTimes::ThisHost;
    case NFS_SUPER_MAGIC:
    case kCephType:
    case kGpfsType: return ChangeTimes::Server;
    case kBeegfsType:
    case kLustreType: return ChangeTimes::ServerInSeconds;
    default: return ChangeTimes::Unreliable;
  }
}

bool shows_later_changes(ChangeTimes times, MountIdentity identity, int64_t changed, int64_t present) {
  if (times == ChangeTimes::Unreliable || changed >= present - kTimestampMargin) return false;
  // While a local disk stays mounted, the kernel gives every changed file the present time.
  if (times == ChangeTimes::ThisHost && identity == MountIdentity::Unique) return true;

  // A time without a fraction was not set by a clock that counts nanoseconds, but by a tool that makes disk
  // images. Another such image, with equal times, may take the place of this one.
  return times == ChangeTimes::ServerInSeconds || changed % kNanosecondsPerSecond != 0;
}

bool is_same_version(const struct stat& before, const struct stat& after) {
  return before.st_dev == after.st_dev && before.st_ino == after.st_ino && before.st_size == after.st_size &&
         to_nanoseconds(before.st_mtim) == to_nanoseconds(after.st_mtim) &&
         to_nanoseconds(before.st_ctim) == to_nanoseconds(after.st_ctim);
}

void FileDigestCache::examine_mount(const fs::path& path, const struct stat& status) {
  const std::lock_guard lock(mutex_);
  if (mounts_.contains(status.st_dev)) return;

  const Fd file = Fd::open(path, O_PATH | O_NOFOLLOW);
  struct statfs file_system {};
  if (::fstatfs(file.get(), &file_system) != 0) throw os_error("examine the file system of " + path.string());
  const struct statx mount = mount_status(file);
  mounts_[status.st_dev] = {.change_times = change_times_of(file_system.f_type),
                            .identity = identity_of_mount(mount, file_system),
                            .uniqueness = uniqueness_of_mount(mount, file_system, status.st_dev)};
}

// A file with unreliable times never gets a record, so a matching stamp is proof enough.
std::vector<std::optional<Digest>> FileDigestCache::find(const std::vector<struct stat>& files) const {
  std::vector<std::string> keys(files.size());
  std::ranges::transform(files, keys.begin(), inode_key);
  const auto records = store_.index().get_all(store::RecordKind::FileDigest, keys);

  std::vector<std::optional<Digest>> digests(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    if (!records[i]) continue;
    const std::string stamp = stamp_of(files[i]);
    const bool matches = records[i]->size() == stamp.size() + Digest::kSize && records[i]->starts_with(stamp);
    if (matches) digests[i] = Digest::from_bytes(records[i]->substr(stamp.size()));
  }
  if (dry_run_ == DryRun::No) forget_missing_content(files, digests);
  return digests;
}

// The store may lack a file's content after a dry run or after a gc.
void FileDigestCache::forget_missing_content(const std::vector<struct stat>& files,
                                             std::vector<std::optional<Digest>>& digests) const {
  store::ContentList hits;
  for (size_t i = 0; i < files.size(); ++i) {
    if (digests[i]) hits.emplace_back(*digests[i], files[i].st_size);
  }
  const std::vector<bool> is_stored = store_.contents().has_all(hits);

  size_t hit_index = 0;
  for (std::optional<Digest>& digest : digests) {
    if (!digest) continue;
    if (!is_stored[hit_index]) digest.reset();
    ++hit_index;
  }
}

bool FileDigestCache::add(const struct stat& status, const Digest& digest, int64_t read_at) {
  const Mount mount = mount_of(status.st_dev);
  if (!shows_later_changes(mount.change_times, mount.uniqueness, to_nanoseconds(status.st_ctim), read_at))
    return false;
  store::Index::Record record{.key = inode_key(status),
                              .value = stamp_of(status) + std::string(digest.bytes())};

  std::unique_lock lock(mutex_);
  unsaved_.push_back(std::move(record));
  const bool is_batch_full = unsaved_.size() >= kMostUnsavedDigests;
  lock.unlock();

  if (is_batch_full) save();
  return true;
}

void FileDigestCache::save() {
  std::unique_lock lock(mutex_);
  const std::vector<store::Index::Record> records = std::exchange(unsaved_, {});
  lock.unlock();

  // The content must be recorded before any record that names the content.
  store_.contents().flush();
  store_.index().put_all(store::RecordKind::FileDigest, records);
}

FileDigestCache::Mount FileDigestCache::mount_of(dev_t device) const {
  const std::lock_guard lock(mutex_);
  const auto entry = mounts_.find(device);
  if (entry == mounts_.end()) return {};
  return entry->second;
}

// Release 0.1.0 wrote stamps without the mount. With the mount first, neither release accepts the other's
// stamps.
std::string FileDigestCache::stamp_of(const struct stat& status) const {
  return Encoder()
      .number(mount_of(status.st_dev).identity)
      .number(status.st_size)
      .number(to_nanoseconds(status.st_mtim))
      .number(to_nanoseconds(status.st_ctim))
      .bytes();
}

}  // namespace slipway::engine
