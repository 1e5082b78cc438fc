// Assembles a container's file system: the overlay root, /proc, /dev, /sys and the requested mounts, with the
// kernel paths masked as in Docker. Overlays and in-memory files are first created in the "staging
// directory", a tmpfs that is private to the container.

#include "sandbox/supervisor/mounts.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/owners.hpp"
#include "base/text.hpp"
#include "sandbox/supervisor/container_root.hpp"

namespace slipway::sandbox {
namespace {

// The flags for a file system that has no need for setuid files, devices or programs.
constexpr unsigned long kDataOnly = MS_NOSUID | MS_NODEV | MS_NOEXEC;

// Docker hides these paths from a container.
constexpr const char* kMaskedPaths[] = {"/proc/acpi",          "/proc/asound",
                                        "/proc/kcore",         "/proc/keys",
                                        "/proc/latency_stats", "/proc/sched_debug",
                                        "/proc/scsi",          "/proc/timer_list",
                                        "/proc/timer_stats",   "/sys/devices/virtual/powercap",
                                        "/sys/firmware"};
// Docker makes these paths read-only.
constexpr const char* kReadOnlyPaths[] = {"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys",
                                          "/proc/sysrq-trigger"};

void mount_overlay(const SupervisorRequest::Overlay& overlay) {
  create_private_directory(overlay.mount_point);
  const auto try_mount = [&](const std::string& options) {
    return ::mount("overlay", overlay.mount_point.c_str(), "overlay", MS_NODEV, options.c_str()) == 0;
  };

  // With "volatile", a step's fsync calls do nothing. Slipway later flushes the files that it caches.
  if (try_mount(overlay.options + ",volatile")) return;
  // Kernels before Linux 5.10 reject that option.
  if (errno == EINVAL && try_mount(overlay.options)) return;

  Error error = os_error("mount an overlay for a container");
  if (!error.remedy().empty()) throw error;
  throw std::move(error).remedy(
      "set SLIPWAY_SCRATCH to a directory on ext4, XFS or Btrfs; slipway doctor says more");
}

// In a rootless container, the emulation records the owner. See rootless/emulation.hpp.
void create_staged_file(const std::string& path, const MemoryFile& file) {
  write_file(path, file.content, 0600);
  if (is_real_root() && ::chown(path.c_str(), file.uid, file.gid) != 0) {
    throw os_error("set the owner of " + path);
  }
  if (::chmod(path.c_str(), file.mode) != 0) throw os_error("prepare a container's files");
}

// A step may change the mode or the owner of a device node, and that change must not reach the host's node.
// The container therefore gets a private node.
// Where mknod is not allowed, the host's node is bind-mounted read-only.
void add_device_node(const ContainerRoot& root, const fs::path& device, const fs::path& staging_directory) {
  struct stat status {};
  if (::stat(device.c_str(), &status) != 0) return;

  const fs::path private_node = staging_directory / ("device-" + device.filename().string());
  const bool is_created =
      ::mknod(private_node.c_str(), S_IFCHR, status.st_rdev) == 0 && ::chmod(private_node.c_str(), 0666) == 0;
  if (is_created) {
    root.bind(private_node, device, /*flags=*/0);
  } else {
    root.bind(device, device, MS_RDONLY);
  }
}

void mount_devpts(const ContainerRoot& root) {
  const std::string options = "newinstance,ptmxmode=0666,mode=0620";
  // Group 5 is "tty". That group does not exist in the user namespace of a rootless container.
  if (root.try_mount("devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, options + ",gid=5")) return;
  root.mount("devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, options);
}

void create_dev_symlinks(const ContainerRoot& root) {
  const Fd dev = root.find("/dev");
  const std::map<std::string, std::string> symlinks{{"fd", "/proc/self/fd"},
                                                    {"stdin", "/proc/self/fd/0"},
                                                    {"stdout", "/proc/self/fd/1"},
                                                    {"stderr", "/proc/self/fd/2"},
                                                    {"ptmx", "pts/ptmx"}};
  for (const auto& [name, target] : symlinks) fs::create_symlink(target, dev.path() + "/" + name);
}

// Only the devices that are bind-mounted here can be opened. A step may create other device nodes, but every
// file system that a step can write to is mounted with nodev.
void mount_dev(const ContainerRoot& root, const SupervisorRequest& request) {
  root.mount("tmpfs", "/dev", MS_NOSUID | MS_NODEV, "mode=755,size=65536k");
  for (const char* device :
       {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    add_device_node(root, device, request.staging_directory);
  }
  if (request.has_terminal) root.bind(fs::read_symlink("/proc/self/fd/0"), "/dev/console", /*flags=*/0);

  mount_devpts(root);
  std::string shm_options = "mode=1777";
  if (request.limits.shm_size != 0) shm_options += ",size=" + std::to_string(request.limits.shm_size);
  root.mount("tmpfs", "/dev/shm", kDataOnly, shm_options);
  root.try_mount("mqueue", "/dev/mqueue", kDataOnly);
  create_dev_symlinks(root);
}

void mount_sys(const ContainerRoot& root, const std::vector<Cgroup>& cgroups) {
  // The kernel refuses a new sysfs to a rootless container that shares the host's network.
  if (!root.try_mount("sysfs", "/sys", MS_RDONLY | kDataOnly)) {
    root.bind("/sys", "/sys", MS_RDONLY | kDataOnly);
  }

  // Java and Bazel choose their memory and thread limits from what they find in /sys/fs/cgroup.
  const std::string cgroup_root = "/sys/fs/cgroup";
  if (!root.find(cgroup_root)) return;
  root.mount("tmpfs", cgroup_root, kDataOnly, "mode=755");
  for (const Cgroup& cgroup : cgroups) root.bind(cgroup.directory, cgroup.mount_point, MS_RDONLY | kDataOnly);
  root.add_mount_flags(cgroup_root, MS_RDONLY);
}

void protect_kernel_paths(const ContainerRoot& root) {
  for (const char* path : kMaskedPaths) {
    const Fd file = root.find(path);
    if (!file) continue;
    if (S_ISDIR(file.status().st_mode)) {
      root.mount("tmpfs", path, MS_RDONLY | kDataOnly);
    } else {
      root.bind("/dev/null", path, MS_RDONLY);
    }
  }

  for (const char* path : kReadOnlyPaths) {
    const Fd file = root.find(path);
    if (file) root.bind(file.path(), path, MS_RDONLY);
  }
}

// The tmpfs takes the mode of its mount point. Without an existing mount point, the mode is that of /tmp.
void mount_requested_tmpfs(const ContainerRoot& root, const SupervisorRequest::Mount& mount,
                           unsigned long flags) {
  const Fd mount_point = root.find(mount.target);
  const mode_t mode = mount_point ? mount_point.status().st_mode & ALLPERMS : 01777;
  std::string options = fmt::format("mode={:o}", mode);
  if (mount.tmpfs_size != 0) options += ",size=" + std::to_string(mount.tmpfs_size);
  root.mount("tmpfs", mount.target, flags | MS_NOSUID, options);
}

void add_requested_mount(const ContainerRoot& root, const SupervisorRequest& request,
                         const SupervisorRequest::Mount& mount) {
  if (mount.target == "/" || RootPath("/proc").contains(RootPath(mount.target))) {
    throw Error(Fault::Step, "cannot mount at " + quote(mount.target))
        .remedy("choose a directory below /, and outside /proc");
  }

  unsigned long flags = 0;
  if (!mount.writable) flags |= MS_RDONLY;
  if (mount.source.empty()) {
    mount_requested_tmpfs(root, mount, flags | MS_NODEV);
    return;
  }

  // Only an attached container, as for `slipway run`, may use further devices of the host, such as GPUs.
  const bool is_usable_device = request.is_attached && RootPath("/dev").contains(RootPath(mount.source));
  if (!is_usable_device) flags |= MS_NODEV;
  root.bind(mount.source, mount.target, flags);

  // Steps run programs from cache mounts, as they do from their root. Only real root can drop the flag.
  if (request.is_cache_mount(mount) && is_real_root()) root.remove_mount_flags(mount.target, MS_NOEXEC);
}

}  // namespace

void stop_mount_propagation() {
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0) return;

  // EINVAL means that "/" is not a mount point.
  const bool is_in_chroot = errno == EINVAL;
  if (is_in_chroot) {
    throw Error(Fault::Host, "containers cannot start inside a chroot")
        .remedy("enter this root with pivot_root, as bwrap, systemd-nspawn and container runtimes do");
  }
  throw os_error("prepare a container's mounts").remedy("slipway doctor says what this host lacks");
}

void mount_proc_for_own_namespace() {
  if (::mount("proc", "/proc", "proc", kDataOnly, nullptr) != 0) {
    throw os_error("mount /proc for a container").remedy("slipway doctor says what this host lacks");
  }
}

void prepare_staging_directory(const SupervisorRequest& request) {
  create_private_directory(request.staging_directory);
  if (::mount("tmpfs", request.staging_directory.c_str(), "tmpfs", 0, "mode=700") != 0) {
    throw os_error("prepare a container's mounts");
  }

  for (const SupervisorRequest::Overlay& overlay : request.overlays) mount_overlay(overlay);

  for (const auto& [path, file] : request.files) create_staged_file(path, file);
}

void enter_container_root(const SupervisorRequest& request, const std::vector<Cgroup>& cgroups) {
  const ContainerRoot root(request.overlays.at(0).mount_point);
  root.mount("proc", "/proc", kDataOnly);
  mount_dev(root, request);
  mount_sys(root, cgroups);
  protect_kernel_paths(root);
  for (const SupervisorRequest::Mount& mount : request.mounts) add_requested_mount(root, request, mount);
  root.pivot_root();
}

}  // namespace slipway::sandbox
