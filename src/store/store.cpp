#include "store/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "store/scratch.hpp"

namespace slipway::store {
namespace {

constexpr std::string_view kFormat = "slipway store 1";

// Makes `root` a store of our format, or says why it cannot be one.
fs::path open_root(const fs::path& given) {
  fs::path root = fs::absolute(given).lexically_normal();
  if (!root.has_filename()) root = root.parent_path();
  create_private_directory(root);
  const Fd directory = Fd::open(root, O_RDONLY | O_DIRECTORY);
  const fs::path marker = root / "format";
  // The marker is the first file of a store, so a listing that has anything of a store has the marker too.
  const auto names = list_directory(directory);
  if (!fs::exists(marker)) {
    const auto ours = [](const std::string& name) {
      return name.starts_with(".slipway-") || name == "lost+found";
    };
    if (!std::ranges::all_of(names, ours)) {
      throw Error(Fault::Input, root.string() + " holds other files, and is not a Slipway store")
          .remedy("set SLIPWAY_STORE to a new or empty directory");
    }
    write_file_atomically(marker, std::string(kFormat) + "\n", 0600);
  }
  if (const std::string format(trim(read_file(marker))); format != kFormat) {
    throw Error(Fault::Host, "the store " + root.string() + " has the format " + quote(format) +
                                 ", and this version knows " + quote(kFormat))
        .remedy("use a newer Slipway, or set SLIPWAY_STORE to another directory");
  }
  // It holds setuid programs and whatever the images do.
  if ((directory.status().st_mode & 077) != 0 && ::fchmod(directory.get(), S_IRWXU) != 0) {
    throw os_error("make " + root.string() + " private");
  }
  return root;
}

fs::path subdirectory(const fs::path& parent, const std::string& name) {
  create_private_directory(parent / name);
  return parent / name;
}

// On a full disk, this file makes the room that opening the store and collecting its garbage need.
void keep_reserve(const fs::path& local) {
  constexpr uint64_t kReserve = 512 * kKiB;
  const fs::path path = local / "reserve";
  const uint64_t free = free_space(local);
  if (free < kReserve) ::unlink(path.c_str());
  if (free < 8 * kReserve || is_file(path)) return;
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), path);
  ::posix_fallocate(file.get(), 0, kReserve);
}

// Upper directories lie below this one, and must not inherit a shared project directory's group or access
// lists.
fs::path local_half(const fs::path& root) {
  const timespec made = Fd::open(root / "format", O_RDONLY).status().st_mtim;
  fs::path local = place_local_half(root, std::to_string(made.tv_sec) + "." + std::to_string(made.tv_nsec));
  create_private_directory(local);
  ::removexattr(local.c_str(), "system.posix_acl_default");
  if ((fs::status(local).permissions() & fs::perms::set_gid) != fs::perms::none)
    fs::permissions(local, fs::perms::owner_all);
  keep_reserve(local);
  return local;
}

// Each process works in a directory of its own in work/, and holds a lock on it for as long as it lives.
// Creating one and sweeping exclude each other by a lock on work/ itself.
TempDir claim_work_directory(const fs::path& local, Fd& lock) {
  const fs::path work = subdirectory(local, kWorkDirectory);
  Fd all = Fd::open(work, O_RDONLY | O_DIRECTORY);
  all.lock(LOCK_EX);
  std::vector<Fd> abandoned;
  bool is_alone = true;
  for (const auto& name : list_directory(all)) {
    Fd other(::openat(all.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), work / name);
    const bool is_dead = other && other.try_lock(LOCK_EX);
    is_alone &= is_dead;
    if (is_dead) abandoned.push_back(std::move(other));
  }
  if (is_alone) Index::discard_if_damaged(local / "index.db");
  TempDir own(work);
  lock = Fd::open(own.path(), O_RDONLY | O_DIRECTORY);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) throw os_error("lock " + own.path().string());
  all.close();
  for (const Fd& directory : abandoned) {
    try {
      remove_tree(directory.name());
    } catch (const Error&) {
      // The last processes of a killed build may still be writing there. The next command tries again.
    }
  }
  return own;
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
      local_(local_half(root_)),
      work_(claim_work_directory(local_, work_lock_)),
      lease_(local_, work_.path()),
      blobs_(std::make_shared<BlobStore>(subdirectory(root_, "blobs"), lease_)),
      tags_(subdirectory(root_, "tags")),
      index_(local_ / "index.db", current_boot(), &lease_),
      contents_(local_ / "objects", index_, lease_),
      diffs_(contents_, lease_) {}

}  // namespace slipway::store
