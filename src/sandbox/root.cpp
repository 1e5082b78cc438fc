#include "sandbox/root.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/owners.hpp"
#include "base/text.hpp"

namespace slipway::sandbox {
namespace {

constexpr unsigned long kInert = MS_NOSUID | MS_NODEV | MS_NOEXEC;

void mount_overlay(const Launch::Overlay& overlay) {
  create_private_directory(overlay.target);
  const auto mount = [&](const std::string& options) {
    return ::mount("overlay", overlay.target.c_str(), "overlay", MS_NODEV, options.c_str()) == 0;
  };
  // "volatile" (Linux 5.10) ignores a step's own flushes. The store flushes what is kept.
  if (mount(overlay.options + ",volatile") || (errno == EINVAL && mount(overlay.options))) return;
  const Error error = os_error("mount an overlay for a container");
  throw Error(error).remedy(
      error.remedy().empty()
          ? "set SLIPWAY_SCRATCH to a directory on ext4, XFS or Btrfs; slipway doctor says more"
          : error.remedy());
}

// Mounts below a root. The kernel never follows a link of the container for it.
class Root {
 public:
  explicit Root(const std::string& directory) : top_(Fd::open(directory, O_PATH | O_DIRECTORY)) {}

  enum class Missing { Directory, File, Absent };

  // What is missing on the way is made, unless it is to stay absent.
  Fd open(const RootPath& path, Missing missing, int links = 0) const {
    constexpr int kMostLinks = 40;
    Fd at = Fd::duplicate(top_.get(), "/");
    RootPath reached;
    for (const std::string& name : path.parts()) {
      const bool is_file = missing == Missing::File && reached / name == path;
      struct stat status {};
      if (::fstatat(at.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        if (missing == Missing::Absent) return {};
        if ((is_file ? ::mknodat(at.get(), name.c_str(), S_IFREG | 0755, 0)
                     : ::mkdirat(at.get(), name.c_str(), 0755)) != 0)
          throw refused(path);
      } else if (S_ISLNK(status.st_mode) && links < kMostLinks) {
        const std::string rest = path.str().substr((reached / name).str().size());
        return open(reached.resolve(fs::read_symlink(at.path() + "/" + name).string()) / rest, missing,
                    links + 1);
      }
      at = at.open_at(name, O_PATH | O_NOFOLLOW);
      reached = reached / name;
    }
    return at;
  }

  bool try_mount(const char* type, const std::string& target, unsigned long flags,
                 const std::string& options) const {
    const Fd point = open(RootPath(target), Missing::Directory);
    return ::mount(type, point.path().c_str(), type, flags, options.c_str()) == 0;
  }
  void mount(const char* type, const std::string& target, unsigned long flags,
             const std::string& options = {}) const {
    if (!try_mount(type, target, flags, options)) throw refused(RootPath(target));
  }

  void bind(const std::string& source, const std::string& target, unsigned long flags) const {
    const Fd point = open(RootPath(target), fs::is_directory(source) ? Missing::Directory : Missing::File);
    if (::mount(source.c_str(), point.path().c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0)
      throw refused(RootPath(target));
    if (flags != 0) restrict(target, flags);
  }

  // The flags that a mount has must be named again.
  void restrict(const std::string& target, unsigned long flags) const {
    const Fd mounted = open(RootPath(target), Missing::Absent);
    struct statvfs status {};
    ::fstatvfs(mounted.get(), &status);
    flags |= status.f_flag & (ST_RDONLY | ST_NOSUID | ST_NODEV | ST_NOEXEC);
    if (::mount(nullptr, mounted.path().c_str(), nullptr, MS_REMOUNT | MS_BIND | flags, nullptr) != 0)
      throw refused(RootPath(target));
  }

  void hide(const std::string& target) const {
    const Fd there = open(RootPath(target), Missing::Absent);
    if (there && S_ISDIR(there.status().st_mode)) return mount("tmpfs", target, MS_RDONLY | kInert);
    if (there) bind("/dev/null", target, MS_RDONLY);
  }

  void enter() const {
    if (::fchdir(top_.get()) != 0 || ::syscall(SYS_pivot_root, ".", ".") != 0 ||
        ::umount2(".", MNT_DETACH) != 0 || ::chdir("/") != 0)
      throw os_error("enter a container's root");
  }

 private:
  static Error refused(const RootPath& target) {
    const int code = errno;
    if (code != EROFS && code != ENOTDIR && code != EINVAL && code != ENOENT)
      return os_error("mount at " + quote(target.str()), code);
    return Error(Fault::Step, os_error("mount at " + quote(target.str()), code).what())
        .remedy(
            "a mount inside a read-only one needs its directory to exist there, and a file cannot stand for "
            "a "
            "directory");
  }

  Fd top_;
};

// A step may change a device's mode or owner, which must not reach the host's node.
void lend_device(const Root& root, const fs::path& device, const fs::path& stage) {
  struct stat status {};
  if (::stat(device.c_str(), &status) != 0) return;
  const fs::path copy = stage / ("device-" + device.filename().string());
  if (::mknod(copy.c_str(), S_IFCHR, status.st_rdev) == 0 && ::chmod(copy.c_str(), 0666) == 0)
    return root.bind(copy, device, 0);
  root.bind(device, device, MS_RDONLY);
}

// Only the devices that are bound here work: a step may make others, but every file system that it can write
// to is mounted with nodev.
void mount_devices(const Root& root, const Launch& launch) {
  root.mount("tmpfs", "/dev", MS_NOSUID | MS_NODEV, "mode=755,size=65536k");
  for (const char* name : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"})
    lend_device(root, name, launch.stage);
  if (launch.terminal) root.bind(fs::read_symlink("/proc/self/fd/0"), "/dev/console", 0);
  const std::string terminals = "newinstance,ptmxmode=0666,mode=0620";
  if (!root.try_mount("devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, terminals + ",gid=5"))
    root.mount("devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, terminals);
  root.mount("tmpfs", "/dev/shm", kInert, "mode=1777");
  root.try_mount("mqueue", "/dev/mqueue", kInert, "");
  const Fd directory = root.open(RootPath("/dev"), Root::Missing::Absent);
  const std::map<std::string, std::string> links{{"fd", "/proc/self/fd"},
                                                 {"stdin", "/proc/self/fd/0"},
                                                 {"stdout", "/proc/self/fd/1"},
                                                 {"stderr", "/proc/self/fd/2"},
                                                 {"ptmx", "pts/ptmx"}};
  for (const auto& [name, target] : links) fs::create_symlink(target, directory.path() + "/" + name);
}

// Java and Bazel size themselves by what they find in /sys/fs/cgroup.
void mount_system(const Root& root, const std::vector<Cgroup>& cgroups) {
  if (!root.try_mount("sysfs", "/sys", MS_RDONLY | kInert, "")) root.bind("/sys", "/sys", MS_RDONLY | kInert);
  const std::string top = "/sys/fs/cgroup";
  if (!root.open(RootPath(top), Root::Missing::Absent)) return;
  root.mount("tmpfs", top, kInert, "mode=755");
  for (const Cgroup& cgroup : cgroups) root.bind(cgroup.directory, cgroup.top, MS_RDONLY | kInert);
  root.restrict(top, MS_RDONLY);
}

}  // namespace

void isolate_mounts() {
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0) return;
  const bool is_in_a_chroot = errno == EINVAL;
  if (is_in_a_chroot)
    throw Error(Fault::Host, "containers cannot start inside a chroot")
        .remedy("enter this root with pivot_root, as bwrap, systemd-nspawn and container runtimes do");
  throw os_error("prepare a container's mounts").remedy("slipway doctor says what this host lacks");
}

void mount_own_processes() {
  if (::mount("proc", "/proc", "proc", kInert, nullptr) != 0)
    throw os_error("mount /proc for a container").remedy("slipway doctor says what this host lacks");
}

void stage_files(const Launch& launch) {
  create_private_directory(launch.stage);
  if (::mount("tmpfs", launch.stage.c_str(), "tmpfs", 0, "mode=700") != 0)
    throw os_error("prepare a container's mounts");
  for (const Launch::Overlay& overlay : launch.overlays) mount_overlay(overlay);
  const EmulatedOwners owners(launch.owners);
  for (const auto& [path, file] : launch.files) {
    write_file(path, file.content, 0600);
    // Before Linux 6.6 a tmpfs holds no marks, and the file passes for its reader's.
    if (const Fd made = Fd::open(path, O_PATH); is_real_root() || owners.read(made, made.status()))
      owners.give(path, {file.uid, file.gid});
    if (::chmod(path.c_str(), file.mode) != 0) throw os_error("prepare a container's files");
  }
}

void enter_root(const Launch& launch, const std::vector<Cgroup>& cgroups) {
  const Root root(launch.overlays.at(0).target);
  root.mount("proc", "/proc", kInert);
  mount_devices(root, launch);
  mount_system(root, cgroups);
  // These are the paths that Docker hides and protects.
  for (const char* path : {"/proc/acpi", "/proc/asound", "/proc/kcore", "/proc/keys", "/proc/latency_stats",
                           "/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/proc/timer_stats",
                           "/sys/devices/virtual/powercap", "/sys/firmware"})
    root.hide(path);
  for (const char* path : {"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}) {
    if (const Fd there = root.open(RootPath(path), Root::Missing::Absent))
      root.bind(there.path(), path, MS_RDONLY);
  }
  for (const Launch::Mount& mount : launch.mounts) {
    const unsigned long access = mount.writable ? 0 : MS_RDONLY;
    if (mount.target == "/" || RootPath("/proc").contains(RootPath(mount.target)))
      throw Error(Fault::Step, "cannot mount at " + quote(mount.target))
          .remedy("choose a directory below /, and outside /proc");
    if (mount.source.empty()) {
      // It takes the mode of its mount point, if that was there.
      const Fd point = root.open(RootPath(mount.target), Root::Missing::Absent);
      root.mount("tmpfs", mount.target, access | MS_NOSUID | MS_NODEV,
                 fmt::format("mode={:o}", point ? point.status().st_mode & 07777 : 01777) +
                     (mount.size == 0 ? "" : ",size=" + std::to_string(mount.size)));
    } else {
      const bool is_device = launch.attached && RootPath("/dev").contains(RootPath(mount.source));
      root.bind(mount.source, mount.target, access | (is_device ? 0 : MS_NODEV));
    }
  }
  root.enter();
}

}  // namespace slipway::sandbox
