// Applies Linux's rules for setuid, its relatives and execve to the emulated uids and gids of a process in
// a rootless container.

#include "sandbox/rootless/identity.hpp"

#include <algorithm>
#include <cerrno>

namespace slipway::sandbox {
namespace {

// An unprivileged process may switch only between these three ids.
bool is_real_effective_or_saved(const IdSet& ids, uint32_t id) {
  return id == ids.real || id == ids.effective || id == ids.saved;
}

}  // namespace

bool Identity::has_supplementary_group(uint32_t gid) const {
  return std::ranges::find(groups, gid) != groups.end();
}

int Identity::set_id(IdKind kind, uint32_t id) {
  if (id == kUnchangedId) return -EINVAL;
  // A privileged process gives up its old ids for good. Any other process changes only its effective id.
  if (is_privileged()) return set_real_effective_and_saved_ids(kind, id, id, id);
  return set_real_effective_and_saved_ids(kind, kUnchangedId, id, kUnchangedId);
}

int Identity::set_real_and_effective_ids(IdKind kind, uint32_t real, uint32_t effective) {
  const IdSet& current = ids(kind);
  const bool sets_real = real != kUnchangedId;
  const bool sets_effective = effective != kUnchangedId;

  // Unlike setresuid, this call does not let an unprivileged process make its saved id the real id.
  if (sets_real && !is_privileged() && real != current.real && real != current.effective) return -EPERM;

  // The saved id follows the effective id, unless the call merely returns the effective id to the real id.
  uint32_t saved = kUnchangedId;
  if (sets_real || (sets_effective && effective != current.real)) {
    saved = sets_effective ? effective : current.effective;
  }
  return set_real_effective_and_saved_ids(kind, real, effective, saved);
}

int Identity::set_real_effective_and_saved_ids(IdKind kind, uint32_t real, uint32_t effective,
                                               uint32_t saved) {
  IdSet& current = ids(kind);
  for (const uint32_t id : {real, effective, saved}) {
    const bool is_allowed = id == kUnchangedId || is_privileged() || is_real_effective_or_saved(current, id);
    if (!is_allowed) return -EPERM;
  }

  if (real != kUnchangedId) current.real = real;
  if (effective != kUnchangedId) current.effective = effective;
  if (saved != kUnchangedId) current.saved = saved;
  current.filesystem = current.effective;
  return 0;
}

bool Identity::set_filesystem_id(IdKind kind, uint32_t id) {
  IdSet& current = ids(kind);
  const bool is_own_id = is_real_effective_or_saved(current, id) || id == current.filesystem;
  if (id == kUnchangedId || !(is_privileged() || is_own_id)) return false;

  current.filesystem = id;
  return true;
}

void Identity::apply_exec(std::optional<uint32_t> setuid_owner, std::optional<uint32_t> setgid_group) {
  if (setuid_owner) uids.effective = *setuid_owner;
  if (setgid_group) gids.effective = *setgid_group;

  for (IdSet* set : {&uids, &gids}) {
    set->saved = set->effective;
    set->filesystem = set->effective;
  }
  keeps_capabilities = false;
}

}  // namespace slipway::sandbox
