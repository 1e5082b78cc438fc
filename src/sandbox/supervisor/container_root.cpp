// Makes mounts inside a container's root directory, and pivots into that root. Each target path is resolved
// one component at a time, so that a symlink in the image cannot redirect a mount to the host.

#include "sandbox/supervisor/container_root.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::sandbox {
namespace {

// The kernel's own limit on the symlinks in one path lookup.
constexpr int kMaxSymlinksInMountTarget = 40;
constexpr mode_t kMountPointMode = 0755;

// Builds the error for the current errno. Some errors are the fault of the Dockerfile, and not of the host.
Error mount_error(const RootPath& target) {
  const int code = errno;
  Error error = os_error("mount at " + quote(target.str()), code);
  const bool is_bad_target = code == EROFS || code == ENOTDIR || code == EINVAL || code == ENOENT;
  if (!is_bad_target) return error;

  return Error(Fault::Step, error.what())
      .remedy(
          "inside a read-only mount, the mount point must already exist; a file can be mounted only on a "
          "file, and a directory only on a directory");
}

// These ST_* flags have the same values as their MS_* counterparts.
unsigned long restrictions_of(const Fd& mounted) {
  struct statvfs status {};
  ::fstatvfs(mounted.get(), &status);
  return status.f_flag & (ST_RDONLY | ST_NOSUID | ST_NODEV | ST_NOEXEC);
}

void remount(const Fd& mounted, const std::string& target, unsigned long flags) {
  if (::mount(nullptr, mounted.path().c_str(), nullptr, MS_REMOUNT | MS_BIND | flags, nullptr) != 0) {
    throw mount_error(RootPath(target));
  }
}

}  // namespace

ContainerRoot::ContainerRoot(const std::string& directory)
    : root_(Fd::open(directory, O_PATH | O_DIRECTORY)) {}

Fd ContainerRoot::find(const std::string& target) const {
  return open(RootPath(target), IfMissing::ReturnClosedFd);
}

Fd ContainerRoot::open(const RootPath& path, IfMissing if_missing, int symlinks_followed) const {
  Fd current = Fd::duplicate(root_.get(), "/");
  RootPath current_path;
  for (const std::string& name : path.parts()) {
    const RootPath next_path = current_path / name;
    struct stat status {};
    const bool exists = ::fstatat(current.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;

    if (!exists) {
      if (if_missing == IfMissing::ReturnClosedFd) return {};
      const bool needs_file = if_missing == IfMissing::CreateFile && next_path == path;
      const int result = needs_file ? ::mknodat(current.get(), name.c_str(), S_IFREG | kMountPointMode, 0)
                                    : ::mkdirat(current.get(), name.c_str(), kMountPointMode);
      if (result != 0) throw mount_error(path);
    } else if (S_ISLNK(status.st_mode) && symlinks_followed < kMaxSymlinksInMountTarget) {
      // Start again with the link replaced by its target. A RootPath cannot lead out of the root.
      const std::string link_target = fs::read_symlink(current.path() + "/" + name).string();
      const std::string remainder = path.str().substr(next_path.str().size());
      return open(current_path.resolve(link_target) / remainder, if_missing, symlinks_followed + 1);
    }

    current = current.open_at(name, O_PATH | O_NOFOLLOW);
    current_path = next_path;
  }
  return current;
}

void ContainerRoot::mount(const char* type, const std::string& target, unsigned long flags,
                          const std::string& options) const {
  if (!try_mount(type, target, flags, options)) throw mount_error(RootPath(target));
}

bool ContainerRoot::try_mount(const char* type, const std::string& target, unsigned long flags,
                              const std::string& options) const {
  const Fd mount_point = open(RootPath(target), IfMissing::CreateDirectory);
  return ::mount(type, mount_point.path().c_str(), type, flags, options.c_str()) == 0;
}

void ContainerRoot::bind(const std::string& source, const std::string& target, unsigned long flags) const {
  const IfMissing if_missing = fs::is_directory(source) ? IfMissing::CreateDirectory : IfMissing::CreateFile;
  const Fd mount_point = open(RootPath(target), if_missing);
  if (::mount(source.c_str(), mount_point.path().c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0) {
    throw mount_error(RootPath(target));
  }

  // The call that creates a bind mount ignores all other flags.
  if (flags != 0) add_mount_flags(target, flags);
}

// A remount replaces the flags, so the current flags must be repeated.
void ContainerRoot::add_mount_flags(const std::string& target, unsigned long flags) const {
  const Fd mounted = find(target);
  remount(mounted, target, restrictions_of(mounted) | flags);
}

void ContainerRoot::remove_mount_flags(const std::string& target, unsigned long flags) const {
  const Fd mounted = find(target);
  const unsigned long current_flags = restrictions_of(mounted);
  if ((current_flags & flags) != 0) remount(mounted, target, current_flags & ~flags);
}

void ContainerRoot::pivot_root() const {
  // pivot_root(".", ".") stacks the old root on top of the new root, from where it can be unmounted.
  // Thus the image needs no directory to hold the old root. See pivot_root(2).
  const bool succeeded = ::fchdir(root_.get()) == 0 && ::syscall(SYS_pivot_root, ".", ".") == 0 &&
                         ::umount2(".", MNT_DETACH) == 0 && ::chdir("/") == 0;
  if (!succeeded)
    throw os_error("enter a container's root").remedy("slipway doctor says what this host lacks");
}

}  // namespace slipway::sandbox
