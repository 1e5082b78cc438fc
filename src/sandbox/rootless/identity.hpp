#pragma once

// The emulated uids and gids of a process in a rootless container, and the rules by which a process may
// change them. The rules are those of Linux. See credentials(7), and the manual page of each call.

#include <cstdint>
#include <optional>
#include <vector>

namespace slipway::sandbox {

// The four uids, or the four gids, of a process.
struct IdSet {
  uint32_t real = 0;
  uint32_t effective = 0;
  uint32_t saved = 0;
  uint32_t filesystem = 0;  // used for permission checks, and as the owner of new files

  static IdSet all(uint32_t id) { return {.real = id, .effective = id, .saved = id, .filesystem = id}; }
  bool operator==(const IdSet&) const = default;
};

enum class IdKind { User, Group };

// The id -1, with which a call such as setresuid or chown leaves an id unchanged.
constexpr uint32_t kUnchangedId = UINT32_MAX;

struct Identity {
  IdSet uids;
  IdSet gids;
  // The supplementary groups, sorted.
  std::vector<uint32_t> groups;
  // Set by PR_SET_KEEPCAPS. The process then stays privileged after leaving root, until its next exec.
  bool keeps_capabilities = false;

  bool operator==(const Identity&) const = default;

  IdSet& ids(IdKind kind) { return kind == IdKind::User ? uids : gids; }
  const IdSet& ids(IdKind kind) const { return kind == IdKind::User ? uids : gids; }
  bool has_supplementary_group(uint32_t gid) const;
  // Whether the process may change its ids to any values.
  bool is_privileged() const { return uids.effective == 0 || keeps_capabilities; }

  // These three functions return 0 or a negative errno. A failure leaves the identity unchanged.

  // setuid and setgid.
  int set_id(IdKind kind, uint32_t id);
  // setreuid and setregid.
  int set_real_and_effective_ids(IdKind kind, uint32_t real, uint32_t effective);
  // setresuid and setresgid.
  int set_real_effective_and_saved_ids(IdKind kind, uint32_t real, uint32_t effective, uint32_t saved);

  // setfsuid and setfsgid. Returns whether the change was allowed.
  bool set_filesystem_id(IdKind kind, uint32_t id);

  // execve. The arguments are the owner of a setuid program and the group of a setgid program.
  void apply_exec(std::optional<uint32_t> setuid_owner, std::optional<uint32_t> setgid_group);
};

}  // namespace slipway::sandbox
