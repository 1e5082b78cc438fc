// Opens or creates the "store", the directory in which Slipway keeps images and its build cache. Checks the
// store's format, prepares the part that needs a local disk (the "local half"), and creates a work directory
// for this process.

#include "store/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "store/database.hpp"
#include "store/format_file.hpp"
#include "store/scratch.hpp"

namespace slipway::store {
namespace {

// A slow disk takes about a second to flush this much content. A command that leaves more content unflushed
// ends sooner, but the content must be hashed once more after a reboot.
constexpr uint64_t kMostFlushedBytes = 256 * kMiB;

// Makes `path` a store if it is new or empty. Returns the absolute path, with no trailing slash.
fs::path open_root(const fs::path& path) {
  fs::path root = fs::absolute(path).lexically_normal();
  if (!root.has_filename()) root = root.parent_path();
  create_private_directory(root);

  const Fd directory = Fd::open(root, O_RDONLY | O_DIRECTORY);
  require_store_format(root);

  // Other users must stay out, because the store has setuid programs and every other file of the images.
  const bool is_open_to_others = (directory.status().st_mode & (S_IRWXG | S_IRWXO)) != 0;
  if (is_open_to_others && ::fchmod(directory.get(), S_IRWXU) != 0) {
    throw os_error("make " + root.string() + " private");
  }
  return root;
}

fs::path create_subdirectory(const fs::path& parent, const std::string& name) {
  create_private_directory(parent / name);
  return parent / name;
}

// A store inside a shared project directory may inherit a default ACL and the setgid bit.
// Overlays' upper directories are in the local half, and the files of steps must inherit neither.
void remove_inherited_permissions(const fs::path& local) {
  ::removexattr(local.c_str(), "system.posix_acl_default");
  const bool is_setgid = (fs::status(local).permissions() & fs::perms::set_gid) != fs::perms::none;
  if (is_setgid) fs::permissions(local, fs::perms::owner_all);
}

fs::path open_local_half(const fs::path& root, Purpose purpose) {
  const timespec created = Fd::open(root / kFormatFile, O_RDONLY).status().st_mtim;
  fs::path local = local_half_path(root, fmt::format("{}.{}", created.tv_sec, created.tv_nsec));

  create_private_directory(local);
  remove_inherited_permissions(local);
  update_reserve(local, purpose);
  return local;
}

// systemd-tmpfiles, which cleans /tmp and /var/tmp, skips a directory on which a process holds a flock.
// The lock is only a precaution, so failures are ignored.
Fd lock_against_cleaners(const fs::path& directory) {
  Fd lock(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), directory);
  ::flock(lock.get(), LOCK_SH | LOCK_NB);
  return lock;
}

void remove_abandoned_directories(const std::vector<Fd>& directories) {
  for (const Fd& directory : directories) {
    try {
      remove_tree(directory.name());
    } catch (const Error&) {
      // The last processes of a killed build may still be writing there. The next command tries again.
    }
  }
}

// Creates this process's directory in work/, and sets `lock` to a descriptor that locks the directory.
// Each process holds such a lock for as long as it lives, so an unlocked directory has been abandoned.
TempDir create_work_directory(const fs::path& local, Fd& lock) {
  // The lock on work/ itself keeps other processes from seeing the new directory before it is locked.
  const fs::path parent_path = create_subdirectory(local, kWorkDirectory);
  Fd parent = Fd::open(parent_path, O_RDONLY | O_DIRECTORY);
  parent.lock(LOCK_EX);

  std::vector<Fd> abandoned;
  bool is_only_process = true;
  for (const std::string& name : list_directory(parent)) {
    Fd other(::openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), parent_path / name);
    if (other && other.try_lock(LOCK_EX)) {
      abandoned.push_back(std::move(other));
    } else {
      is_only_process = false;
    }
  }
  if (is_only_process) Database::remove_if_damaged(local / kIndexFile);

  TempDir directory(parent_path);
  lock = Fd::open(directory.path(), O_RDONLY | O_DIRECTORY);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) throw os_error("lock " + directory.path().string());

  // Removal can be slow, so other processes are let in first.
  parent.close();
  remove_abandoned_directories(abandoned);
  return directory;
}

}  // namespace

fs::path default_store_path() {
  if (const auto path = environment_variable("SLIPWAY_STORE")) return *path;
  if (const auto cache = environment_variable("XDG_CACHE_HOME")) return fs::path(*cache) / "slipway";
  if (const auto home = environment_variable("HOME")) return fs::path(*home) / ".cache/slipway";
  throw Error(Fault::Host, "there is no place for the store, since HOME is not set")
      .remedy("set SLIPWAY_STORE to a directory on a local disk");
}

Store::Store(const fs::path& root, Purpose purpose)
    : root_(open_root(root)),
      local_(open_local_half(root_, purpose)),
      cleaner_lock_(lock_against_cleaners(local_.parent_path())),
      work_directory_(create_work_directory(local_, work_directory_lock_)),
      lease_(local_, work_directory_.path()),
      blobs_(std::make_shared<BlobStore>(create_subdirectory(root_, "blobs"), lease_)),
      tags_(create_subdirectory(root_, "tags")),
      index_(local_ / kIndexFile, current_boot(), &lease_),
      contents_(local_ / "objects", index_, lease_),
      diffs_(contents_, lease_) {}

void Store::persist() {
  // The files of a cache mount have no digests that could reveal the damage of a power cut.
  const bool is_verifiable = !cache_mount_guard_.is_in_use();
  if (is_verifiable && index_.unsynced_object_bytes() > kMostFlushedBytes) {
    index_.checkpoint();
  } else {
    index_.sync();
  }
}

bool Store::is_pinned_by_another_process(const ItemId& item) const {
  const fs::path parent = local_ / kWorkDirectory;
  for (const std::string& name : list_directory_if_exists(parent)) {
    if (parent / name == work_directory_.path()) continue;
    if (std::ranges::count(read_pins(parent / name), item) > 0) return true;
  }
  return false;
}

}  // namespace slipway::store
