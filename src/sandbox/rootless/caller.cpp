// Reads and writes the memory, descriptors and /proc status of a "caller": a process of a rootless container
// that is blocked in a system call that seccomp has handed to Slipway. Also reads and records the emulated
// owners of the container's files.

#include "sandbox/rootless/caller.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/kernel_files.hpp"
#include "sandbox/process_memory.hpp"

namespace slipway::sandbox {

std::optional<ContainerFile> ContainerFile::from_descriptor(Fd descriptor) {
  if (!descriptor) {
    // The file may well exist. If the call went to the kernel, the file would silently get a wrong owner.
    const bool lacks_resources = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
    if (lacks_resources) throw os_error("open a container's file");
    return std::nullopt;
  }
  ContainerFile file{.descriptor = std::move(descriptor)};
  if (::fstat(file.descriptor.get(), &file.status) != 0) return std::nullopt;
  return file;
}

uint64_t mount_id_of(const Fd& file) {
  struct statx status {};
  ::statx(file.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status);
  return status.stx_mnt_id;
}

const Identity& Caller::identity() const {
  if (identity_ == nullptr) identity_ = &state_.identities.identity_of(pid());
  return *identity_;
}

// A signal may have interrupted the call, or killed the caller, whose pid can then go to another process.
bool Caller::is_still_waiting() const {
  return ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call_.id) == 0;
}

void Caller::set_identity(const Identity& identity) const {
  if (is_still_waiting()) state_.identities.set_identity(pid(), identity);
}

void Caller::set_identity_after_exec(const Identity& identity) const {
  if (is_still_waiting()) state_.identities.set_identity_after_exec(pid(), identity);
}

mode_t Caller::umask() const {
  constexpr mode_t kDefaultUmask = 022;
  return parse_number<mode_t>(read_status_field("Umask"), /*base=*/8).value_or(kDefaultUmask);
}

bool Caller::has_no_new_privs() const { return read_status_field("NoNewPrivs") == "1"; }

std::string Caller::proc_path(const std::string& entry) const {
  return "/proc/" + std::to_string(pid()) + "/" + entry;
}

// /proc/PID/status has lines of the form "NAME:<tab>VALUE". Returns an empty string for a missing line.
std::string Caller::read_status_field(const std::string& name) const {
  const std::string text = read_kernel_file(proc_path("status"));
  const std::string line_start = "\n" + name + ":\t";
  const size_t position = text.find(line_start);
  if (position == std::string::npos) return "";
  return cut(std::string_view(text).substr(position + line_start.size()), '\n').before;
}

bool Caller::read_memory(uint64_t address, void* data, size_t size) const {
  return read_process_memory(pid(), address, data, size);
}

std::optional<std::string> Caller::read_string(uint64_t address) const {
  return read_process_string(pid(), address);
}

int64_t Caller::write_memory(uint64_t address, const void* data, size_t size) const {
  // If a signal has interrupted the call, the caller may be using this memory for something else.
  if (!is_still_waiting() || !write_process_memory(pid(), address, data, size)) return -EFAULT;
  return 0;
}

int64_t Caller::install_descriptor(const Fd& file, int open_flags) const {
  const seccomp_notif_addfd request{.id = call_.id,
                                    .srcfd = static_cast<uint32_t>(file.get()),
                                    .newfd_flags = static_cast<uint32_t>(open_flags & O_CLOEXEC)};
  const int descriptor = ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &request);
  if (descriptor < 0) return -errno;
  return descriptor;
}

std::optional<Ownership> Caller::owner_of(const ContainerFile& file) const {
  // No owner is recorded on a volume of the user's own files. The test for emptiness saves a system call in
  // the usual case.
  const bool is_on_user_volume =
      !state_.user_volumes.empty() && state_.user_volumes.contains(mount_id_of(file.descriptor));
  if (is_on_user_volume) return std::nullopt;

  // A real device node belongs to the host, or is a terminal. A socket is never part of an image.
  const mode_t mode = file.status.st_mode;
  if (S_ISCHR(mode) || S_ISBLK(mode) || S_ISSOCK(mode)) return std::nullopt;

  return state_.owners.read(file.descriptor, file.status);
}

bool Caller::is_on_noexec_cache(const ContainerFile& file) const {
  return !state_.noexec_caches.empty() && state_.noexec_caches.contains(mount_id_of(file.descriptor));
}

int64_t Caller::set_owner(const ContainerFile& file, const Ownership& owner) const {
  const int error_code = state_.owners.write(file.descriptor, file.status, owner);
  if (error_code == ENOTSUP) return 0;
  return -error_code;
}

}  // namespace slipway::sandbox
