#include "store/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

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
  create_private_folder(root);
  const Fd folder = Fd::open(root, O_RDONLY | O_DIRECTORY);
  const fs::path marker = root / "format";
  // The marker is the first file of a store, so a listing that has anything of a store has the marker too.
  const auto names = list_folder(folder);
  if (!fs::exists(marker)) {
    const auto ours = [](const std::string& name) {
      return name.starts_with(".slipway-") || name == "lost+found";
    };
    if (!std::ranges::all_of(names, ours)) {
      throw Error(Fault::Input, root.string() + " holds other files, and is not a Slipway store")
          .remedy("set SLIPWAY_STORE to a new or empty folder");
    }
    write_file_atomically(marker, std::string(kFormat) + "\n", 0600);
  }
  if (const std::string format(trim(read_file(marker))); format != kFormat) {
    throw Error(Fault::Host, "the store " + root.string() + " has the format " + quote(format) +
                                 ", and this version knows " + quote(kFormat))
        .remedy("use a newer Slipway, or set SLIPWAY_STORE to another folder");
  }
  // It holds setuid programs and whatever the images do.
  if ((folder.status().st_mode & 077) != 0 && ::fchmod(folder.get(), S_IRWXU) != 0) {
    throw os_error("make " + root.string() + " private");
  }
  return root;
}

fs::path subfolder(const fs::path& parent, const std::string& name) {
  create_private_folder(parent / name);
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

// Upper folders lie below this one, and must not inherit a shared project folder's group or access lists.
fs::path local_half(const fs::path& root) {
  const timespec made = Fd::open(root / "format", O_RDONLY).status().st_mtim;
  fs::path local = place_local_half(root, std::to_string(made.tv_sec) + "." + std::to_string(made.tv_nsec));
  create_private_folder(local);
  ::removexattr(local.c_str(), "system.posix_acl_default");
  if ((fs::status(local).permissions() & fs::perms::set_gid) != fs::perms::none)
    fs::permissions(local, fs::perms::owner_all);
  keep_reserve(local);
  return local;
}

// Each process works in a folder of its own in work/, and holds a lock on it for as long as it lives.
// Creating one and sweeping exclude each other by a lock on work/ itself.
TempDir claim_work_folder(const fs::path& local, Fd& lock) {
  const fs::path work = subfolder(local, kWorkFolder);
  Fd all = Fd::open(work, O_RDONLY | O_DIRECTORY);
  all.lock(LOCK_EX);
  std::vector<Fd> abandoned;
  bool is_alone = true;
  for (const auto& name : list_folder(all)) {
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
  for (const Fd& folder : abandoned) {
    try {
      remove_tree(folder.name());
    } catch (const Error&) {
      // The last processes of a killed build may still be writing there. The next command tries again.
    }
  }
  return own;
}

}  // namespace

fs::path default_store_path() {
  if (const auto path = host_variable("SLIPWAY_STORE")) return *path;
  if (const auto cache = host_variable("XDG_CACHE_HOME")) return fs::path(*cache) / "slipway";
  if (const auto home = host_variable("HOME")) return fs::path(*home) / ".cache/slipway";
  throw Error(Fault::Host, "there is no place for the store, since HOME is not set")
      .remedy("set SLIPWAY_STORE to a folder on a local disk");
}

Store::Store(const fs::path& root)
    : root_(open_root(root)),
      local_(local_half(root_)),
      work_(claim_work_folder(local_, work_lock_)),
      lease_(local_, work_.path()),
      blobs_(std::make_shared<Blobs>(subfolder(root_, "blobs"), lease_)),
      tags_(subfolder(root_, "tags")),
      index_(local_ / "index.db", current_boot(), &lease_),
      contents_(local_ / "objects", index_, lease_),
      diffs_(contents_, lease_) {}

}  // namespace slipway::store
