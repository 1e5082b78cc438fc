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
#include "base/text.hpp"
#include "store/database.hpp"
#include "store/scratch.hpp"

namespace slipway::store {
namespace {

// The file that marks a directory as a store, and the file's text.
constexpr const char* kFormatFile = "format";
constexpr std::string_view kStoreFormat = "slipway store 1";

// The reserve file only occupies space. On a full disk it is deleted, which leaves enough room to open the
// store and collect garbage.
constexpr uint64_t kReserveSize = 512 * kKiB;
// The reserve file is created again only when the disk has this much room.
constexpr uint64_t kFreeSpaceToCreateReserve = 8 * kReserveSize;

// A new store may be the root of a file system, or have the temporary file of a process that is creating it.
bool is_allowed_in_new_store(const std::string& name) {
  return name == "lost+found" || name.starts_with(".slipway-");
}

void create_format_file_if_missing(const fs::path& root, const Fd& directory) {
  // The directory is listed first. Another process may be creating the store, and writes the format file
  // before all else. So if the listing has any file of a store, the test below finds the format file.
  const std::vector<std::string> names = list_directory(directory);
  if (fs::exists(root / kFormatFile)) return;

  if (!std::ranges::all_of(names, is_allowed_in_new_store)) {
    throw Error(Fault::Input, root.string() + " holds other files, and is not a Slipway store")
        .remedy("set SLIPWAY_STORE to a new or empty directory");
  }
  write_file_atomically(root / kFormatFile, std::string(kStoreFormat) + "\n", 0600);
}

void require_known_format(const fs::path& root) {
  const std::string format(trim(read_file(root / kFormatFile)));
  if (format == kStoreFormat) return;
  throw Error(Fault::Host, fmt::format("the store {} has the format {}, and this version knows {}",
                                       root.string(), quote(format), quote(kStoreFormat)))
      .remedy("use a newer Slipway, or set SLIPWAY_STORE to another directory");
}

// Makes `path` a store if it is new or empty. Returns the absolute path, with no trailing slash.
fs::path open_root(const fs::path& path) {
  fs::path root = fs::absolute(path).lexically_normal();
  if (!root.has_filename()) root = root.parent_path();
  create_private_directory(root);

  const Fd directory = Fd::open(root, O_RDONLY | O_DIRECTORY);
  create_format_file_if_missing(root, directory);
  require_known_format(root);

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

// Deletes the reserve file if the disk is full, and creates the file if the disk has room.
void update_reserve_file(const fs::path& local) {
  const fs::path path = local / kReserveFile;
  const uint64_t free_bytes = free_space(local);
  if (free_bytes < kReserveSize) ::unlink(path.c_str());
  if (free_bytes < kFreeSpaceToCreateReserve || is_file(path)) return;

  // The store works without a reserve, so failures are ignored.
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), path);
  ::posix_fallocate(file.get(), 0, kReserveSize);
}

// A store inside a shared project directory may inherit a default ACL and the setgid bit.
// Overlays' upper directories are in the local half, and the files of steps must inherit neither.
void remove_inherited_permissions(const fs::path& local) {
  ::removexattr(local.c_str(), "system.posix_acl_default");
  const bool is_setgid = (fs::status(local).permissions() & fs::perms::set_gid) != fs::perms::none;
  if (is_setgid) fs::permissions(local, fs::perms::owner_all);
}

fs::path open_local_half(const fs::path& root) {
  const timespec created = Fd::open(root / kFormatFile, O_RDONLY).status().st_mtim;
  fs::path local = local_half_path(root, fmt::format("{}.{}", created.tv_sec, created.tv_nsec));

  create_private_directory(local);
  remove_inherited_permissions(local);
  update_reserve_file(local);
  return local;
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
  if (is_only_process) Database::remove_if_marked_damaged(local / kIndexFile);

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

Store::Store(const fs::path& root)
    : root_(open_root(root)),
      local_(open_local_half(root_)),
      work_directory_(create_work_directory(local_, work_directory_lock_)),
      lease_(local_, work_directory_.path()),
      blobs_(std::make_shared<BlobStore>(create_subdirectory(root_, "blobs"), lease_)),
      tags_(create_subdirectory(root_, "tags")),
      index_(local_ / kIndexFile, current_boot(), &lease_),
      contents_(local_ / "objects", index_, lease_),
      diffs_(contents_, lease_) {}

}  // namespace slipway::store
