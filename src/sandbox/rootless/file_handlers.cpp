// Checks file permissions for the emulated users of a rootless container, in which the kernel sees only root.
// Also holds small helpers for the handlers of intercepted file system calls. The "caller" is the process
// that made the call.

#include "sandbox/rootless/file_handlers.hpp"

#include <sys/xattr.h>
#include <unistd.h>

namespace slipway::sandbox {
namespace {

// The positions of the three "rwx" triples in a mode.
constexpr int kOwnerShift = 6;
constexpr int kGroupShift = 3;
constexpr int kOthersShift = 0;

// R_OK, W_OK and X_OK have the same values as the bits of a triple.
bool mode_grants(mode_t mode, int shift, int access) {
  return (static_cast<int>(mode >> shift) & access) == access;
}

uint32_t checked_id(const IdSet& ids, CheckedIds checked_ids) {
  return checked_ids == CheckedIds::Real ? ids.real : ids.filesystem;
}

bool has_access_acl(const ContainerFile& file) {
  return ::getxattr(file.proc_path().c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

}  // namespace

bool acts_as_root(const Caller& caller) { return caller.identity().uids.filesystem == 0; }

bool has_permission(const Caller& caller, const ContainerFile& file, int access, CheckedIds checked_ids) {
  const Identity& identity = caller.identity();
  const uint32_t uid = checked_id(identity.uids, checked_ids);
  const uint32_t gid = checked_id(identity.gids, checked_ids);
  const mode_t mode = file.status.st_mode;
  if (uid == 0 || !(S_ISREG(mode) || S_ISDIR(mode))) return true;

  // If everybody has the permission, the owner need not be read.
  const bool owner_may = mode_grants(mode, kOwnerShift, access);
  const bool group_may = mode_grants(mode, kGroupShift, access);
  const bool others_may = mode_grants(mode, kOthersShift, access);
  if (owner_may && group_may && others_may) return true;

  const std::optional<Ownership> owner = caller.owner_of(file);
  if (!owner) return true;

  bool is_granted = others_may;
  if (owner->uid == uid) {
    is_granted = owner_may;
  } else if (owner->gid == gid || identity.has_supplementary_group(owner->gid)) {
    is_granted = group_may;
  }
  return is_granted || has_access_acl(file);
}

bool may_modify_directory(const Caller& caller, const ContainerFile& directory) {
  return has_permission(caller, directory, W_OK | X_OK);
}

bool has_owner_rights(const Caller& caller, const ContainerFile& file) {
  // The owner of a FIFO is recorded in its modification time, so a write may have erased the owner.
  if (acts_as_root(caller) || S_ISFIFO(file.status.st_mode)) return true;

  const std::optional<Ownership> owner = caller.owner_of(file);
  return !owner || owner->uid == caller.identity().uids.filesystem;
}

void remove_stashed_capabilities(const ContainerFile& file) {
  if (!S_ISREG(file.status.st_mode)) return;

  const std::string xattr = std::string(kStashedXattrPrefix) + "security.capability";
  const bool has_capabilities = ::getxattr(file.proc_path().c_str(), xattr.c_str(), nullptr, 0) >= 0;
  if (has_capabilities) ::removexattr(file.proc_path().c_str(), xattr.c_str());
}

void add_family(SyscallHandlers& handlers, const SyscallFamily& family,
                Reply (*handle)(const Caller&, const PathArgument&)) {
  const auto handle_path = [handle](const Caller& caller) {
    return handle(caller, path_argument(caller, 0));
  };
  const auto handle_link_itself = [handle](const Caller& caller) {
    return handle(caller, path_argument(caller, 0, AT_SYMLINK_NOFOLLOW));
  };
  const auto handle_descriptor = [handle](const Caller& caller) {
    return handle(caller, descriptor_argument(caller, 0));
  };

  handlers.push_back({family.by_path, handle_path});
  handlers.push_back({family.by_symlink, handle_link_itself});
  handlers.push_back({family.by_descriptor, handle_descriptor});
}

}  // namespace slipway::sandbox
