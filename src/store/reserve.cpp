// Creates and deletes the store's "reserve": a file that only occupies space, and a directory of empty files
// that only occupy inodes. The store works without a reserve, so failures are ignored.

#include "store/reserve.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdint>
#include <string>

#include "base/files.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

// Enough to open the store and collect garbage.
constexpr uint64_t kReserveSize = 512 * kKiB;
constexpr uint64_t kReservedInodes = 12;
// The reserve is created again only when the disk has this many times its size free.
constexpr uint64_t kRoomToCreateReserve = 8;
// A build creates about this many files before its first command starts.
constexpr uint64_t kInodesToStartBuild = 64;

// A file system that allocates inodes as needed, such as Btrfs, reports a total of 0.
uint64_t free_inodes(const fs::path& directory) {
  struct statvfs status {};
  if (::statvfs(directory.c_str(), &status) != 0 || status.f_files == 0) return UINT64_MAX;
  return status.f_favail;
}

void update_reserved_space(const fs::path& local) {
  const fs::path path = local / kReserveFile;
  const uint64_t free_bytes = free_space(local);
  if (free_bytes < kReserveSize) ::unlink(path.c_str());
  if (free_bytes < kRoomToCreateReserve * kReserveSize || is_file(path)) return;

  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), path);
  ::posix_fallocate(file.get(), 0, kReserveSize);
}

// The file "0" is created last, and so shows that the other files exist.
void reserve_inodes(const fs::path& directory) {
  if (is_file(directory / "0")) return;
  ::mkdir(directory.c_str(), S_IRWXU);
  for (uint64_t remaining = kReservedInodes; remaining > 0; --remaining) {
    ::mknod((directory / std::to_string(remaining - 1)).c_str(), S_IFREG | 0600, 0);
  }
}

}  // namespace

void update_reserve(const fs::path& local, Purpose purpose) {
  const uint64_t inodes = free_inodes(local);
  if (inodes >= kRoomToCreateReserve * kReservedInodes) reserve_inodes(local / kReservedInodesDirectory);
  if (inodes >= kReservedInodes) {
    update_reserved_space(local);
    return;
  }
  if (purpose == Purpose::General) return;

  for (const char* name : {kReservedInodesDirectory, kReserveFile, kTrashDirectory})
    remove_tree(local / name);
}

bool is_short_of_inodes(const fs::path& directory) { return free_inodes(directory) < kInodesToStartBuild; }

}  // namespace slipway::store
