// Tracks the emulated uids and gids (the "identity") of each process in a rootless container. A
// process carries the index of its identity as the soft value of an unused resource limit, which
// its children inherit.

#include "sandbox/rootless/identity_table.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace slipway::sandbox {
namespace {

constexpr size_t kInitialIdentityIndex = 0;

// An even limit names an identity, and an odd limit names a pending exec.
rlim_t limit_for_identity(size_t index) { return 2 * index; }
rlim_t limit_for_pending_exec(size_t index) { return 2 * index + 1; }

rlim_t identity_limit_of(pid_t process) {
  rlimit limit{};
  ::prlimit(process, kIdentityRlimit, nullptr, &limit);
  return limit.rlim_cur;
}

void set_identity_limit(pid_t process, rlim_t value) {
  // The current limits are read in order to keep the hard limit.
  rlimit limit{};
  if (::prlimit(process, kIdentityRlimit, nullptr, &limit) != 0) return;
  limit.rlim_cur = value;
  ::prlimit(process, kIdentityRlimit, &limit, nullptr);
}

}  // namespace

IdentityTable::IdentityTable(const User& initial_user) {
  Identity initial{.uids = IdSet::all(initial_user.uid),
                   .gids = IdSet::all(initial_user.gid),
                   .groups = initial_user.groups};
  std::ranges::sort(initial.groups);
  identities_.push_back(std::move(initial));
}

void IdentityTable::adopt_initial_identity() {
  constexpr pid_t kThisProcess = 0;
  set_identity_limit(kThisProcess, limit_for_identity(kInitialIdentityIndex));
}

size_t IdentityTable::index_for_limit(pid_t process, rlim_t limit) const {
  const size_t index = limit / 2;
  if (limit == limit_for_identity(index) && index < identities_.size()) return index;
  if (limit != limit_for_pending_exec(index) || index >= pending_execs_.size()) return kInitialIdentityIndex;

  // The answer is not stored, because another thread of the process may ask while the exec is under way.
  const PendingExec& exec = pending_execs_[index];
  if (exec.old_program.is_in(process)) return exec.index_on_failure;
  return exec.index_on_success;
}

size_t IdentityTable::find_or_add(const Identity& identity) {
  const size_t index = std::ranges::find(identities_, identity) - identities_.begin();
  if (index == identities_.size()) identities_.push_back(identity);
  return index;
}

const Identity& IdentityTable::identity_of(pid_t process) {
  const rlim_t limit = identity_limit_of(process);
  const std::lock_guard lock(mutex_);
  return identities_[index_for_limit(process, limit)];
}

void IdentityTable::set_identity(pid_t process, const Identity& identity) {
  const std::lock_guard lock(mutex_);
  set_identity_limit(process, limit_for_identity(find_or_add(identity)));
}

void IdentityTable::set_identity_after_exec(pid_t process, const Identity& identity) {
  const rlim_t old_limit = identity_limit_of(process);
  const std::lock_guard lock(mutex_);
  const size_t old_index = index_for_limit(process, old_limit);
  const size_t new_index = find_or_add(identity);

  std::optional<ExecMark> old_program;
  if (new_index != old_index) old_program = ExecMark::of(process);

  // An earlier pending exec is replaced in any case. This exec's success would pass for that exec's success.
  rlim_t new_limit = limit_for_identity(new_index);
  if (old_program) {
    new_limit = limit_for_pending_exec(pending_execs_.size());
    pending_execs_.push_back(
        {.old_program = *old_program, .index_on_failure = old_index, .index_on_success = new_index});
  }
  if (new_limit != old_limit) set_identity_limit(process, new_limit);
}

}  // namespace slipway::sandbox
