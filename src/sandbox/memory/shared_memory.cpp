// Measures a step's tmpfs mounts with statfs, and its memfds and shared mappings through /proc.
//
// /proc/PID/smaps has an entry for each mapping: a heading, and then lines of sizes. The last is "VmFlags:".
//
//   7f2c40000000-7f2c48000000 rw-s 00000000 00:01 1034     /memfd:heap (deleted)
//   Size:             131072 kB
//   Pss:               65536 kB

#include "sandbox/memory/shared_memory.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <system_error>
#include <variant>

#include "base/text.hpp"
#include "base/units.hpp"
#include "sandbox/kernel_files.hpp"
#include "sandbox/memory/process_table.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::string_view kMemfdPrefix = "/memfd:";
// The names that the kernel gives to the mappings of unnamed objects start like this.
constexpr std::string_view kUnnamedObjectPrefixes[] = {kMemfdPrefix, "/dev/zero (deleted)", "/SYSV",
                                                       "[anon_shmem:"};

// The mappings of a process with less shared memory than this are not worth reading.
constexpr uint64_t kMinMappedSharedMemory = 1 * kMiB;

constexpr uint64_t kStatBlockSize = 512;  // the unit of st_blocks

// A symlink in the path must not lead to the host's files.
Fd open_in_container_root(const Fd& root, const RootPath& path) {
  open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  return {static_cast<int>(::syscall(SYS_openat2, root.get(), path.str().c_str(), &how, sizeof how)), ""};
}

void add_open_memfds(pid_t process, UnnamedObjects& objects) {
  // The process may exit, or close a descriptor, at any moment.
  std::error_code error;
  fs::directory_iterator descriptor(process_directory(process) / "fd", error);
  for (; !error && descriptor != fs::directory_iterator(); descriptor.increment(error)) {
    std::error_code ignored;
    const std::string name = fs::read_symlink(descriptor->path(), ignored);
    struct stat status {};
    if (!name.starts_with(kMemfdPrefix) || ::stat(descriptor->path().c_str(), &status) != 0) continue;
    objects.add_open_file(name, status.st_ino, static_cast<uint64_t>(status.st_blocks) * kStatBlockSize);
  }
}

bool maps_shared_memory(pid_t process) {
  const std::string status = read_kernel_file(process_directory(process) / "status");
  return bytes_after_key(status, "RssShmem:") >= kMinMappedSharedMemory;
}

}  // namespace

void UnnamedObjects::add_open_file(const std::string& name, uint64_t inode, uint64_t allocated_size) {
  objects_[{name, inode}].allocated_size = allocated_size;
}

bool UnnamedObjects::add_mappings(std::string_view smaps) {
  bool has_unnamed_object = false;
  while (true) {
    const size_t entry_end = smaps.find('\n', smaps.find("\nVmFlags:") + 1);
    if (entry_end == std::string_view::npos) return has_unnamed_object;
    has_unnamed_object |= add_mapping(smaps.substr(0, entry_end));
    smaps.remove_prefix(entry_end + 1);
  }
}

bool UnnamedObjects::add_mapping(std::string_view entry) {
  const std::string_view heading = entry.substr(0, entry.find('\n'));
  const size_t name_start = heading.find_first_of("/[");
  if (name_start == std::string_view::npos) return false;
  const std::string name(heading.substr(name_start));
  const auto is_prefix = [&](std::string_view prefix) { return name.starts_with(prefix); };
  if (std::ranges::none_of(kUnnamedObjectPrefixes, is_prefix)) return false;

  std::string addresses;
  std::string permissions;
  std::string device;
  uint64_t offset = 0;
  uint64_t inode = 0;
  std::istringstream fields{std::string(heading)};
  fields >> addresses >> permissions >> std::hex >> offset >> device >> std::dec >> inode;
  // The pages that a private mapping has copied are the process's own anonymous memory.
  if (!permissions.ends_with('s')) return false;

  Object& object = objects_[{name, inode}];
  object.resident += bytes_after_key(entry, "Pss:");
  // Every mapping reports the swapped pages in full.
  object.swapped = std::max(object.swapped, bytes_after_key(entry, "Swap:"));
  object.mapped_length = std::max(object.mapped_length, offset + bytes_after_key(entry, "Size:"));
  return true;
}

uint64_t UnnamedObjects::total() const {
  uint64_t total = 0;
  for (const auto& [id, object] : objects_) {
    if (object.allocated_size > 0) {
      total += object.allocated_size;
    } else {
      // The proportional sizes add up to too much if a process exits between two readings.
      total += std::min(object.resident + object.swapped, object.mapped_length);
    }
  }
  return total;
}

SharedMemory::SharedMemory(const Container& container)
    : tmpfs_mounts_{RootPath("/dev"), RootPath("/dev/shm")} {
  for (const Mount& mount : container.mounts) {
    // A later mount hides the earlier mounts below its target.
    std::erase_if(tmpfs_mounts_, [&](const RootPath& earlier) { return mount.target.contains(earlier); });
    if (std::holds_alternative<Tmpfs>(mount.source)) tmpfs_mounts_.push_back(mount.target);
  }
}

void SharedMemory::measure_tmpfs_mounts(pid_t process) {
  // No descriptor is kept, because an open descriptor would keep the tmpfs and its memory alive.
  const Fd root(::open((process_directory(process) / "root").c_str(), O_PATH | O_CLOEXEC), "");
  if (!root) return;

  std::map<dev_t, uint64_t> used_by_device;
  for (const RootPath& path : tmpfs_mounts_) {
    const Fd mount = open_in_container_root(root, path);
    struct statfs file_system {};
    if (!mount || ::fstatfs(mount.get(), &file_system) != 0 || file_system.f_type != TMPFS_MAGIC) continue;
    used_by_device[mount.status().st_dev] =
        (file_system.f_blocks - file_system.f_bfree) * file_system.f_bsize;
  }

  tmpfs_memory_ = 0;
  for (const auto& [device, used] : used_by_device) tmpfs_memory_ += used;
}

void SharedMemory::measure_unnamed_objects(const std::vector<pid_t>& processes) {
  UnnamedObjects objects;
  std::set<pid_t> mapping_processes;
  for (const pid_t process : processes) {
    add_open_memfds(process, objects);
    if (!mapping_processes_.contains(process) && !maps_shared_memory(process)) continue;
    if (objects.add_mappings(read_kernel_file(process_directory(process) / "smaps"))) {
      mapping_processes.insert(process);
    }
  }
  mapping_processes_ = std::move(mapping_processes);
  unnamed_memory_ = objects.total();
}

}  // namespace slipway::sandbox
