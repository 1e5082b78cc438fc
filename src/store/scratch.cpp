// Finds a disk for the "local half" of the store, Slipway's data directory. The local half holds an SQLite
// database and overlayfs directories, and so cannot be on a network file system. If the store is on such a
// file system, the local half goes to a "scratch" directory on the node's own disk, such as /var/tmp.

#include "store/scratch.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <vector>

#include "base/digest.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/owners.hpp"

namespace slipway::store {
namespace {

struct FileSystemType {
  uint32_t magic;  // the f_type that statfs() reports
  const char* name;
};

constexpr FileSystemType kUnsuitableFileSystems[] = {
    {0x6969, "NFS"},          {0x0BD00BD0, "Lustre"}, {0x47504653, "GPFS"}, {0x19830326, "BeeGFS"},
    {0x00C36400, "Ceph"},     {0xAAD7AAEA, "PanFS"},  {0x18031977, "WEKA"}, {0x5346414F, "AFS"},
    {0xFF534D42, "CIFS"},     {0xFE534D42, "SMB"},    {0x01021997, "9p"},   {0x65735546, "FUSE"},
    {0x794C7630, kOverlayfs}, {0xF15F, "eCryptfs"},   {0x01161970, "GFS2"}, {0x7461636F, "OCFS2"}};

// How many hex digits of a store's hash go into the name of its local half.
constexpr size_t kStoreIdLength = 16;

std::string user_directory_name() { return "slipway-" + std::to_string(::geteuid()); }

bool is_private_directory(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return false;
  const bool others_can_write = (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
  return S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() && !others_can_write;
}

fs::path create_user_directory(const fs::path& parent) {
  fs::path directory = fs::absolute(parent).lexically_normal() / user_directory_name();
  create_private_directory(directory);

  // Anyone can write to a directory such as /tmp, so another user may have put a directory or a symlink at
  // this path first.
  if (!is_private_directory(directory)) {
    throw Error(Fault::Host, directory.string() + " is not a private directory of yours")
        .remedy("remove the directory, or set SLIPWAY_SCRATCH to another directory on a local disk");
  }
  return directory;
}

// How well a directory can hold the local half, from worst to best.
enum class Fitness {
  Unsuitable,
  NoUserXattrs,  // a rootless build cannot record owners, so no RUN works
  NoExec,        // a rootless step cannot run a program from a cache mount
  Good,
};

// Root needs no records of owners, and can mount a cache without noexec.
Fitness fitness_of(const fs::path& directory) {
  if (unsuitable_file_system(directory)) return Fitness::Unsuitable;
  if (is_real_root()) return Fitness::Good;

  const bool lacks_user_xattrs =
      ::getxattr(directory.c_str(), "user.probe", nullptr, 0) < 0 && errno == ENOTSUP;
  if (lacks_user_xattrs) return Fitness::NoUserXattrs;
  if (is_mounted_noexec(directory)) return Fitness::NoExec;
  return Fitness::Good;
}

// Returns the user's directory in the first of the fittest usual places, if that place beats `to_beat`.
std::optional<fs::path> scratch_better_than(Fitness to_beat) {
  if (const auto configured = environment_variable("SLIPWAY_SCRATCH")) {
    return create_user_directory(*configured);
  }

  // An unset variable gives an empty path, which is not writable.
  const std::vector<std::string> candidates{environment_variable("SLURM_TMPDIR").value_or(""),
                                            environment_variable("TMPDIR").value_or(""), "/var/tmp", "/tmp"};
  std::optional<std::string> best;
  for (const std::string& candidate : candidates) {
    if (to_beat == Fitness::Good) break;
    if (::access(candidate.c_str(), W_OK | X_OK) != 0) continue;
    const Fitness fitness = fitness_of(candidate);
    if (fitness <= to_beat) continue;
    best = candidate;
    to_beat = fitness;
  }
  if (!best) return std::nullopt;
  return create_user_directory(*best);
}

}  // namespace

bool is_mounted_noexec(const fs::path& directory) {
  struct statvfs status {};
  return ::statvfs(directory.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) != 0;
}

std::optional<std::string> unsuitable_file_system(const fs::path& directory) {
  struct statfs status {};
  if (::statfs(directory.c_str(), &status) != 0) return std::nullopt;

  for (const FileSystemType& type : kUnsuitableFileSystems) {
    if (type.magic == static_cast<uint32_t>(status.f_type)) return type.name;
  }
  return std::nullopt;
}

std::optional<fs::path> node_scratch() { return scratch_better_than(Fitness::Unsuitable); }

bool is_on_scratch(const fs::path& local) {
  // The local half is either SCRATCH/local-ID, or SCRATCH/STORE/local if the whole store is on the disk.
  const std::string scratch_name = user_directory_name();
  const fs::path parent = local.parent_path();
  return parent.filename() == scratch_name || parent.parent_path().filename() == scratch_name;
}

fs::path local_half_path(const fs::path& root, const std::string& creation_time) {
  // A local half that works, though with noexec, keeps its place and so its cached steps.
  Fitness fitness = fitness_of(root);
  if (fitness == Fitness::NoExec && fs::exists(root / "local")) fitness = Fitness::Good;

  // Without a better disk, the local half stays in the store. Everything but RUN works anywhere.
  const std::optional<fs::path> scratch = scratch_better_than(fitness);
  if (!scratch) return root / "local";

  const bool store_is_on_scratch = root.parent_path() == *scratch;
  if (store_is_on_scratch) return root / "local";

  const Digest store_id = Digest::of(root.string() + "\n" + creation_time);
  return *scratch / ("local-" + store_id.hex().substr(0, kStoreIdLength));
}

}  // namespace slipway::store
