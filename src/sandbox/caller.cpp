#include "sandbox/caller.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "sandbox/cgroups.hpp"

namespace slipway::sandbox {
namespace {

Fd open_confined(const Fd& start, const std::string& path, int flags, uint64_t confinement) {
  const open_how how{.flags = static_cast<uint64_t>(O_PATH | O_CLOEXEC | flags), .resolve = confinement};
  for (;;) {
    const auto result = static_cast<int>(::syscall(SYS_openat2, start.get(), path.c_str(), &how, sizeof how));
    // A rename anywhere on the machine makes the kernel doubt a "..".
    if (result >= 0 || errno != EAGAIN) return {result, {}};
  }
}

Fd open_path(const std::string& path) { return {::open(path.c_str(), O_PATH | O_CLOEXEC), {}}; }

std::optional<Found> examined(Fd file) {
  Found found{std::move(file)};
  if (!found.file || ::fstat(found.file.get(), &found.status) != 0) return std::nullopt;
  return found;
}

std::string status_line(const std::string& file, const std::string& name) {
  const std::string text = read_kernel_file(file);
  const size_t at = text.find("\n" + name + ":\t");
  return at == std::string::npos ? "" : cut(std::string_view(text).substr(at + name.size() + 3), '\n').before;
}

}  // namespace

bool Identity::is_in_group(uint32_t gid, Role role) const {
  return gids[role] == gid || std::ranges::find(groups, gid) != groups.end();
}

Emulated::Emulated(const User& first, const fs::path& owner_table, std::set<uint64_t> mounts)
    : owners(owner_table), users_mounts(std::move(mounts)) {
  Identity& identity = identities_.emplace_back(Identity{.groups = first.groups});
  identity.uids.fill(first.uid);
  identity.gids.fill(first.gid);
  std::ranges::sort(identity.groups);
}

const Identity& Emulated::identity_of(pid_t process) {
  rlimit limit{};
  ::prlimit(process, RLIMIT_LOCKS, nullptr, &limit);
  const std::lock_guard lock(mutex_);
  return identities_[limit.rlim_cur < identities_.size() ? limit.rlim_cur : 0];
}

void Emulated::set_identity(pid_t process, const Identity& identity) {
  rlimit limit{};
  if (::prlimit(process, RLIMIT_LOCKS, nullptr, &limit) != 0) return;
  const std::lock_guard lock(mutex_);
  limit.rlim_cur = std::ranges::find(identities_, identity) - identities_.begin();
  if (limit.rlim_cur == identities_.size()) identities_.push_back(identity);
  ::prlimit(process, RLIMIT_LOCKS, &limit, nullptr);
}

const Identity& Caller::identity() const {
  if (identity_ == nullptr) identity_ = &all_.identity_of(pid());
  return *identity_;
}

std::string Caller::in_proc(const std::string& name) const {
  return "/proc/" + std::to_string(pid()) + "/" + name;
}

mode_t Caller::umask() const {
  return parse_number<mode_t>(status_line(in_proc("status"), "Umask"), 8).value_or(022);
}

bool Caller::may_gain_privileges() const { return status_line(in_proc("status"), "NoNewPrivs") != "1"; }

// NOLINTBEGIN(performance-no-int-to-ptr): the addresses are the caller's
bool Caller::read(uint64_t address, void* data, size_t size) const {
  const iovec ours{data, size};
  const iovec theirs{reinterpret_cast<void*>(address), size};
  return ::process_vm_readv(pid(), &ours, 1, &theirs, 1, 0) == static_cast<ssize_t>(size);
}

int64_t Caller::write(uint64_t address, const void* data, size_t size) const {
  // If a signal has ended the call, that memory has another use by now.
  if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call_.id) != 0) return -EFAULT;
  const iovec ours{const_cast<void*>(data), size};
  const iovec theirs{reinterpret_cast<void*>(address), size};
  return ::process_vm_writev(pid(), &ours, 1, &theirs, 1, 0) == static_cast<ssize_t>(size) ? 0 : -EFAULT;
}
// NOLINTEND(performance-no-int-to-ptr)

std::optional<std::string> Caller::text_at(uint64_t address) const {
  // No read crosses the end of a page, since the next may be missing.
  std::array<char, 512> part;
  for (std::string text; text.size() < PATH_MAX;) {
    const size_t size = part.size() - (address + text.size()) % part.size();
    if (!read(address + text.size(), part.data(), size)) break;
    const std::string_view got(part.data(), size);
    text += got.substr(0, got.find('\0'));
    if (got.find('\0') != std::string_view::npos) return text;
  }
  return std::nullopt;
}

int64_t Caller::hand_over(const Fd& file, bool close_on_exec) const {
  const seccomp_notif_addfd order{.id = call_.id,
                                  .srcfd = static_cast<uint32_t>(file.get()),
                                  .newfd_flags = close_on_exec ? uint32_t{O_CLOEXEC} : 0};
  const int result = ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &order);
  return result < 0 ? -errno : result;
}

std::optional<Found> Caller::open(int directory, std::string path, int flags) const {
  // Here, "self" would be the supervisor.
  static const std::array<std::pair<std::string, std::string>, 5> aliases{
      {{"/dev/stdin", "/proc/self/fd/0"},
       {"/dev/stdout", "/proc/self/fd/1"},
       {"/dev/stderr", "/proc/self/fd/2"},
       {"/dev/fd/", "/proc/self/fd/"},
       {"/proc/thread-self/", "/proc/self/"}}};
  for (const auto& [alias, meant] : aliases) {
    if (path.starts_with(alias)) path.replace(0, alias.size(), meant);
  }
  if (std::string_view below = path; consume_prefix(below, "/proc/self/")) {
    const bool is_descriptor = consume_prefix(below, "fd/");
    const auto [link, rest] = cut(below, '/');
    if ((!rest && flags != 0) || (!is_descriptor && link != "cwd" && link != "root")) return std::nullopt;
    directory = is_descriptor ? parse_number<int>(link).value_or(-1) : AT_FDCWD;
    path = (link == "root" ? "/" : "") + rest.value_or("");
  }
  const std::string root = in_proc("root");
  if (!path.starts_with('/')) {
    const std::string start = in_proc(directory == AT_FDCWD ? "cwd" : "fd/" + std::to_string(directory));
    if (path.empty()) return examined(open_path(start));
    const Fd from = open_path(start);
    Fd below = open_confined(from, path, flags, RESOLVE_BENEATH);
    if (below || errno != EXDEV) return examined(std::move(below));
    // It leads upwards, so it is followed from the caller's root.
    std::error_code failure;
    const fs::path inside =
        fs::read_symlink(start, failure).lexically_relative(fs::read_symlink(root, failure));
    if (inside.empty()) return std::nullopt;
    path = inside / path;
  }
  return examined(open_confined(open_path(root), path, flags, RESOLVE_IN_ROOT));
}

std::optional<Found> Caller::find(const Where& where) const {
  const std::optional<std::string> path = where.path == 0 ? "" : text_at(where.path);
  if (!path || (path->empty() && (where.flags & AT_EMPTY_PATH) == 0)) return std::nullopt;
  return open(where.directory, *path, (where.flags & AT_SYMLINK_NOFOLLOW) != 0 ? O_NOFOLLOW : 0);
}

std::optional<std::pair<Found, std::string>> Caller::find_directory(const Where& where) const {
  constexpr int kMostLinks = 40;
  std::string path = text_at(where.path).value_or("");
  for (int links = 0; links < kMostLinks; ++links) {
    while (path.ends_with('/')) path.pop_back();
    const size_t start = path.rfind('/') + 1;
    std::optional<Found> directory =
        path.empty() ? std::nullopt : open(where.directory, path.substr(0, start), 0);
    if (!directory || !S_ISDIR(directory->status.st_mode)) break;
    std::string target((where.flags & AT_SYMLINK_FOLLOW) == 0 ? 0 : PATH_MAX, '\0');
    const ssize_t size = target.empty() ? 0
                                        : ::readlinkat(directory->file.get(), path.c_str() + start,
                                                       target.data(), target.size());
    if (size <= 0) return std::pair(std::move(*directory), path.substr(start));
    path = path.substr(0, target[0] == '/' ? 0 : start) + target.substr(0, size);
  }
  return std::nullopt;
}

std::optional<Ownership> Caller::owner_of(const Found& found) const {
  if (!all_.users_mounts.empty() && all_.users_mounts.contains(mount_id_of(found.file))) return std::nullopt;
  // Real devices are the host's, or terminals. No socket ships.
  if (S_ISCHR(found.status.st_mode) || S_ISBLK(found.status.st_mode) || S_ISSOCK(found.status.st_mode))
    return std::nullopt;
  return all_.owners.read(found.file, found.status);
}

int64_t Caller::set_owner(const Found& found, const Ownership& owner) const {
  const int code = all_.owners.write(found.file, found.status, owner);
  return code == ENOTSUP ? 0 : -code;
}

uint64_t mount_id_of(const Fd& file) {
  struct statx status {};
  ::statx(file.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status);
  return status.stx_mnt_id;
}

}  // namespace slipway::sandbox
