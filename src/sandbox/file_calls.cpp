// The calls that tell, change or depend on who owns a file.
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "sandbox/emulation.hpp"

namespace slipway::sandbox {
namespace {

constexpr Identity::Role kFiles = Identity::Files;

bool is_root(const Caller& caller) { return caller.identity().uids[kFiles] == 0; }

// `wanted` is of R_OK, W_OK and X_OK. An access list is taken to allow all.
bool may(const Caller& caller, const Found& found, int wanted, Identity::Role role = kFiles) {
  const Identity& identity = caller.identity();
  const mode_t mode = found.status.st_mode;
  if (identity.uids[role] == 0 || !(S_ISREG(mode) || S_ISDIR(mode))) return true;
  const auto allows = [&](int shift) { return (static_cast<int>(mode >> shift) & wanted) == wanted; };
  if (allows(0) && allows(3) && allows(6)) return true;
  const std::optional<Ownership> owner = caller.owner_of(found);
  return !owner ||
         allows(owner->uid == identity.uids[role]        ? 6
                : identity.is_in_group(owner->gid, role) ? 3
                                                         : 0) ||
         ::getxattr(found.file.path().c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

bool owns(const Caller& caller, const Found& found) {
  // A write to a pipe may wipe its mark.
  if (is_root(caller) || S_ISFIFO(found.status.st_mode)) return true;
  const std::optional<Ownership> owner = caller.owner_of(found);
  return !owner || owner->uid == caller.identity().uids[kFiles];
}

// A file's status as the caller is to see it. Unset if the kernel's is right.
std::optional<Found> find_as_seen(const Caller& caller, const Where& where) {
  std::optional<Found> found = caller.find(where);
  if (!found) return std::nullopt;
  std::optional<Ownership> owner = caller.owner_of(*found);
  if (S_ISCHR(found->status.st_mode) && found->status.st_uid != 0) {
    found->status.st_uid = found->status.st_gid = 0;  // the host's root, who is nobody here
    return found;
  }
  if (!owner && found->status.st_uid == 0)
    owner = {caller.identity().uids[kFiles], caller.identity().gids[kFiles]};
  if (owner.value_or(Ownership()) == Ownership()) return std::nullopt;
  owner->show_in(found->status);
  return found;
}

Answer tell_status(const Caller& caller, const Where& where, uint64_t result) {
  const std::optional<Found> found = find_as_seen(caller, where);
  return found ? Answer(caller.write(result, &found->status, sizeof found->status)) : std::nullopt;
}

Answer tell_long_status(const Caller& caller) {
  const std::optional<Found> found = find_as_seen(caller, {caller.number(0), caller[1], caller.number(2)});
  struct statx status {};
  if (!found || ::statx(found->file.get(), "", AT_EMPTY_PATH, caller.number(3), &status) != 0)
    return std::nullopt;
  status.stx_uid = found->status.st_uid;
  status.stx_gid = found->status.st_gid;
  status.stx_mode = static_cast<uint16_t>(found->status.st_mode);
  status.stx_size = found->status.st_size;
  status.stx_rdev_major = major(found->status.st_rdev);
  status.stx_rdev_minor = minor(found->status.st_rdev);
  status.stx_mtime.tv_nsec = static_cast<uint32_t>(found->status.st_mtim.tv_nsec);
  return caller.write(caller[4], &status, sizeof status);
}

// The kernel does this for those that are not stashed, when a file is given away or written to.
void drop_capabilities(const Found& found) {
  const std::string stash = std::string(kStashedXattrs) + "security.capability";
  if (S_ISREG(found.status.st_mode) && ::getxattr(found.file.path().c_str(), stash.c_str(), nullptr, 0) >= 0)
    ::removexattr(found.file.path().c_str(), stash.c_str());
}

Answer change_owner(const Caller& caller, const Where& where, size_t first_id) {
  const std::optional<Found> found = caller.find(where);
  if (!found) return std::nullopt;
  const std::optional<Ownership> before = caller.owner_of(*found);
  if (!before) return 0;
  Ownership after = *before;
  after.set_ids = 0;
  if (caller.number(first_id) != -1) after.uid = static_cast<uint32_t>(caller[first_id]);
  if (caller.number(first_id + 1) != -1) after.gid = static_cast<uint32_t>(caller[first_id + 1]);
  if (!is_root(caller) && (!owns(caller, *found) || after.uid != before->uid ||
                           (after.gid != before->gid && !caller.identity().is_in_group(after.gid))))
    return -EPERM;
  // The kernel still clears setuid bits and capabilities, and knows what is read-only.
  if (::fchownat(found->file.get(), "", -1, -1, AT_EMPTY_PATH) != 0) return -errno;
  drop_capabilities(*found);
  return after == *before ? 0 : caller.set_owner(*found, after);
}

Answer change_mode(const Caller& caller, const Where& where) {
  const std::optional<Found> found = caller.find(where);
  if (found && !owns(caller, *found)) return -EPERM;
  if (std::optional<Ownership> owner = found ? caller.owner_of(*found) : std::nullopt;
      owner && std::exchange(owner->set_ids, 0) != 0)
    caller.set_owner(*found, *owner);
  return std::nullopt;
}

// Before a write, which is to keep those bits if it is root's.
void keep_set_ids(const Caller& caller, const Found& found) {
  const uint32_t bits = found.status.st_mode & (S_ISUID | S_ISGID);
  std::optional<Ownership> owner =
      bits != 0 && is_root(caller) && S_ISREG(found.status.st_mode) ? caller.owner_of(found) : std::nullopt;
  if (!owner) return;
  owner->set_ids |= bits;
  caller.set_owner(found, *owner);
}

// A link's time holds its owner.
Answer change_times(const Caller& caller) {
  std::optional<Found> found =
      caller.find({caller.number(0), caller[1], caller.number(3) | (caller[1] == 0 ? AT_EMPTY_PATH : 0)});
  if (!found) return std::nullopt;
  if (!owns(caller, *found) && !may(caller, *found, W_OK)) return caller[2] == 0 ? -EACCES : -EPERM;
  if (S_ISREG(found->status.st_mode) || S_ISDIR(found->status.st_mode)) return std::nullopt;
  const Ownership owner = caller.owner_of(*found).value_or(Ownership());
  std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (owner == Ownership() || (caller[2] != 0 && !caller.read(caller[2], times.data(), sizeof times)))
    return std::nullopt;
  if (::utimensat(AT_FDCWD, found->file.path().c_str(), times.data(), 0) != 0) return -errno;
  ::fstat(found->file.get(), &found->status);
  return caller.set_owner(*found, owner);
}

Answer check_access(const Caller& caller, const Where& where, int wanted) {
  const Identity::Role role = (where.flags & AT_EACCESS) != 0 ? kFiles : Identity::Real;
  const std::optional<Found> found = caller.identity().uids[role] == 0 ? std::nullopt : caller.find(where);
  return found && !may(caller, *found, wanted & 7, role) ? Answer(-EACCES) : std::nullopt;
}

std::optional<Found> entry_of(const Found& directory, const std::string& name) {
  Found entry{{::openat(directory.file.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC), {}}};
  return entry.file && ::fstat(entry.file.get(), &entry.status) == 0 ? std::optional(std::move(entry))
                                                                     : std::nullopt;
}

// For a name that is removed, replaced or added.
Answer check_name(const Caller& caller, const Where& where) {
  const auto place = is_root(caller) ? std::nullopt : caller.find_directory(where);
  if (!place) return std::nullopt;
  const auto& [directory, name] = *place;
  const std::optional<Found> entry = entry_of(directory, name);
  if (!may(caller, directory, W_OK | X_OK)) return entry ? Answer(-EACCES) : std::nullopt;
  const bool is_guarded =
      (directory.status.st_mode & S_ISVTX) != 0 && entry && !owns(caller, *entry) && !owns(caller, directory);
  return is_guarded ? Answer(-EPERM) : std::nullopt;
}

Answer check_rename(const Caller& caller, const Where& from, const Where& to) {
  if (is_root(caller)) return std::nullopt;
  if (const Answer refusal = check_name(caller, from)) return refusal;
  const auto place = caller.find_directory(to);
  return place && !may(caller, place->first, W_OK | X_OK) ? Answer(-EACCES) : check_name(caller, to);
}

// Whose a new file in this directory is. Unset if the kernel's answer is right.
std::optional<Ownership> owner_within(const Caller& caller, const Found& directory, Ownership owner = {}) {
  owner.uid = caller.identity().uids[kFiles];
  owner.gid = caller.identity().gids[kFiles];
  const bool inherits = (directory.status.st_mode & S_ISGID) != 0;
  if (owner == Ownership() && !inherits) return std::nullopt;
  const std::optional<Ownership> above = caller.owner_of(directory);
  if (above && inherits) owner.gid = above->gid;
  return above && owner != Ownership() ? std::optional(owner) : std::nullopt;
}

// We make the file ourselves, since nothing would tell us when the kernel had.
Answer create(const Caller& caller, const Where& where, const std::function<int(int, const char*)>& make,
              const Ownership& more = {}) {
  const auto place = caller.find_directory(where);
  if (!place) return std::nullopt;
  const auto& [directory, name] = *place;
  const std::optional<Ownership> owner = owner_within(caller, directory, more);
  if (!owner || entry_of(directory, name)) return std::nullopt;
  if (!may(caller, directory, W_OK | X_OK)) return -EACCES;
  if (make(directory.file.get(), name.c_str()) < 0) return errno == EEXIST ? std::nullopt : Answer(-errno);
  const std::optional<Found> made = entry_of(directory, name);
  return made ? caller.set_owner(*made, *owner) : 0;
}

mode_t new_mode(const Caller& caller, size_t argument, int directory) {
  const bool has_default_list = ::getxattr(("/proc/self/fd/" + std::to_string(directory)).c_str(),
                                           "system.posix_acl_default", nullptr, 0) > 0;
  return static_cast<mode_t>(caller[argument]) & 07777 & ~(has_default_list ? 0 : caller.umask());
}

Answer make_directory(const Caller& caller, const Where& where, size_t mode) {
  return create(caller, where, [&](int directory, const char* name) {
    return ::mkdirat(directory, name, new_mode(caller, mode, directory));
  });
}

Answer make_link(const Caller& caller, const Where& where) {
  return create(caller, where, [&](int directory, const char* name) {
    return ::symlinkat(caller.text_at(caller[0]).value_or("").c_str(), directory, name);
  });
}

Answer make_node(const Caller& caller, const Where& where, size_t mode) {
  const auto type = static_cast<uint32_t>(caller[mode] & S_IFMT);
  const auto device = static_cast<uint32_t>(caller[mode + 1]);
  // 0:0 would read as a deletion, which the overlay refuses.
  const bool is_device = (type == S_IFCHR || type == S_IFBLK) && device != 0 && is_root(caller);
  const auto make = [&](int directory, const char* name) {
    return ::mknodat(directory, name, (is_device ? S_IFREG : type) | new_mode(caller, mode, directory),
                     is_device ? 0 : device);
  };
  return create(caller, where, make,
                is_device ? Ownership{.device_type = type, .device = device} : Ownership());
}

Answer open_file(const Caller& caller, Where where, int flags, size_t mode) {
  const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  if ((flags & O_PATH) != 0) return std::nullopt;
  Fd made;
  const auto make = [&](int directory, const char* name) {
    made = Fd(::openat(directory, name, flags | O_CLOEXEC | (is_unnamed ? 0 : O_EXCL),
                       new_mode(caller, mode, directory)),
              {});
    return made.get();
  };
  Answer answer;
  if ((flags & O_NOFOLLOW) != 0) where.flags = AT_SYMLINK_NOFOLLOW;
  if (is_unnamed) {
    const std::optional<Found> directory = caller.find(where);
    const std::optional<Ownership> owner = directory ? owner_within(caller, *directory) : std::nullopt;
    if (!owner) return std::nullopt;
    if (!may(caller, *directory, W_OK | X_OK)) return -EACCES;
    if (make(directory->file.get(), ".") < 0) return -errno;
    answer = caller.set_owner({Fd::duplicate(made.get(), {}), made.status()}, *owner);
  } else if ((flags & O_CREAT) != 0) {
    const uint32_t set_ids = is_root(caller) ? caller.number(mode) & (S_ISUID | S_ISGID) : 0;
    answer = create(
        caller, {where.directory, where.path, (flags & (O_EXCL | O_NOFOLLOW)) == 0 ? AT_SYMLINK_FOLLOW : 0},
        make, {.set_ids = set_ids});
  }
  if (answer) return *answer == 0 ? caller.hand_over(made, (flags & O_CLOEXEC) != 0) : answer;
  if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) return std::nullopt;
  const int access = flags & O_ACCMODE;
  const std::optional<Found> found = caller.find(where);
  const int wanted = (access == O_WRONLY ? 0 : R_OK) | (access == O_RDONLY ? 0 : W_OK);
  if (found && !may(caller, *found, wanted)) return -EACCES;
  if (found && access != O_RDONLY) keep_set_ids(caller, *found);
  if (found && (flags & (O_TRUNC | O_APPEND)) != 0) drop_capabilities(*found);
  return std::nullopt;
}

// As the xattr calls return their bytes.
Answer give_bytes(const Caller& caller, const std::string& bytes, size_t buffer) {
  const auto size = static_cast<int64_t>(bytes.size());
  if (caller[buffer + 1] == 0) return size;
  if (caller[buffer + 1] < bytes.size()) return -ERANGE;
  return caller.write(caller[buffer], bytes.data(), bytes.size()) == 0 ? size : -EFAULT;
}

// Marks are left out, or a copy would take its original's owner along.
Answer list_xattrs(const Caller& caller, const Where& where) {
  const std::optional<Found> found = caller.find(where);
  const ssize_t most = found ? ::listxattr(found->file.path().c_str(), nullptr, 0) : 0;
  std::string all(std::max<ssize_t>(most, 0), '\0');
  const ssize_t size = all.empty() ? 0 : ::listxattr(found->file.path().c_str(), all.data(), all.size());
  if (size <= 0 || all.find(kMarkXattrs) == std::string::npos) return std::nullopt;
  std::set<std::string> names;
  for (const std::string& written : split(all.substr(0, size - 1), '\0')) {
    std::string_view name = written;
    if (consume_prefix(name, kStashedXattrs) || !name.starts_with(kMarkXattrs)) names.emplace(name);
  }
  std::string shown;
  for (const std::string& name : names) shown += name + '\0';
  return give_bytes(caller, shown, 1);
}

// The file and the stash of the xattr that the second argument names, unless the file has the real one.
std::optional<std::pair<Found, std::string>> find_stash(const Caller& caller, const Where& where) {
  const std::string name = caller.text_at(caller[1]).value_or("");
  std::optional<Found> found = name.starts_with("system.") ? std::nullopt : caller.find(where);
  const std::string stash = std::string(kStashedXattrs) + name;
  if (!found || ::getxattr(found->file.path().c_str(), stash.c_str(), nullptr, 0) < 0 ||
      ::getxattr(found->file.path().c_str(), name.c_str(), nullptr, 0) >= 0)
    return std::nullopt;
  return std::pair(std::move(*found), stash);
}

Answer get_xattr(const Caller& caller, const Where& where) {
  const auto stash = find_stash(caller, where);
  if (!stash) return std::nullopt;
  std::string value(64 * kKiB, '\0');
  const ssize_t size =
      ::getxattr(stash->first.file.path().c_str(), stash->second.c_str(), value.data(), value.size());
  return size < 0 ? Answer(-errno) : give_bytes(caller, value.substr(0, size), 2);
}

Answer remove_xattr(const Caller& caller, const Where& where) {
  const auto stash = find_stash(caller, where);
  if (!stash) return std::nullopt;
  return ::removexattr(stash->first.file.path().c_str(), stash->second.c_str()) == 0 ? 0 : -errno;
}

// The ways in which a call's first arguments name a file.
Where by_path(const Caller& c) { return {AT_FDCWD, c[0]}; }
Where by_link(const Caller& c) { return {AT_FDCWD, c[0], AT_SYMLINK_NOFOLLOW}; }
Where by_descriptor(const Caller& c) { return {c.number(0), 0, AT_EMPTY_PATH}; }
Where by_directory(const Caller& c, int flags = 0) { return {c.number(0), c[1], flags}; }

}  // namespace

std::vector<Interception> file_calls(const User& first) {
  using C = const Caller&;
  const auto opening = [&](unsigned flags) -> std::vector<Interception::Condition> {
    if (first.uid != 0) return {};
    return {{flags, O_CREAT, O_CREAT}, {flags, O_WRONLY, O_WRONLY}, {flags, O_RDWR, O_RDWR}};
  };
  const auto rename_at = [](C c) { return check_rename(c, by_directory(c), {c.number(2), c[3]}); };
  std::vector<Interception> calls{
      {"newfstatat", [](C c) { return tell_status(c, by_directory(c, c.number(3)), c[2]); }},
      {"statx", tell_long_status},
      {"fchownat", [](C c) { return change_owner(c, by_directory(c, c.number(4)), 2); }},
      {"chmod", [](C c) { return change_mode(c, by_path(c)); }},
      {"fchmod", [](C c) { return change_mode(c, by_descriptor(c)); }},
      {"fchmodat", [](C c) { return change_mode(c, by_directory(c)); }},
      {"fchmodat2", [](C c) { return change_mode(c, by_directory(c, c.number(3))); }},
      {"utimensat", change_times},
      {"access", [](C c) { return check_access(c, by_path(c), c.number(1)); }},
      {"faccessat", [](C c) { return check_access(c, by_directory(c), c.number(2)); }},
      {"faccessat2", [](C c) { return check_access(c, by_directory(c, c.number(3)), c.number(2)); }},
      {"unlink", [](C c) { return check_name(c, by_path(c)); }},
      {"rmdir", [](C c) { return check_name(c, by_path(c)); }},
      {"unlinkat", [](C c) { return check_name(c, by_directory(c)); }},
      {"rename",
       [](C c) {
         return check_rename(c, by_path(c), {AT_FDCWD, c[1]});
       }},
      {"renameat", rename_at},
      {"renameat2", rename_at},
      {"mkdir", [](C c) { return make_directory(c, by_path(c), 1); }},
      {"mkdirat", [](C c) { return make_directory(c, by_directory(c), 2); }},
      {"symlink",
       [](C c) {
         return make_link(c, {AT_FDCWD, c[1]});
       }},
      {"symlinkat",
       [](C c) {
         return make_link(c, {c.number(1), c[2]});
       }},
      {"mknod", [](C c) { return make_node(c, by_path(c), 1); }},
      {"mknodat", [](C c) { return make_node(c, by_directory(c), 2); }},
      {"creat", [](C c) { return open_file(c, by_path(c), O_CREAT | O_WRONLY | O_TRUNC, 1); }},
      {"open", [](C c) { return open_file(c, by_path(c), c.number(1), 2); }, opening(1)},
      {"openat", [](C c) { return open_file(c, by_directory(c), c.number(2), 3); }, opening(2)}};
  const auto add_three = [&](std::array<const char*, 3> names, Answer (*answer)(C, const Where&)) {
    calls.push_back({names[0], [answer](C c) { return answer(c, by_path(c)); }});
    calls.push_back({names[1], [answer](C c) { return answer(c, by_link(c)); }});
    calls.push_back({names[2], [answer](C c) { return answer(c, by_descriptor(c)); }});
  };
  add_three({"stat", "lstat", "fstat"}, [](C c, const Where& where) { return tell_status(c, where, c[1]); });
  add_three({"chown", "lchown", "fchown"}, [](C c, const Where& where) { return change_owner(c, where, 1); });
  add_three({"listxattr", "llistxattr", "flistxattr"}, list_xattrs);
  add_three({"getxattr", "lgetxattr", "fgetxattr"}, get_xattr);
  add_three({"removexattr", "lremovexattr", "fremovexattr"}, remove_xattr);
  return calls;
}

}  // namespace slipway::sandbox
