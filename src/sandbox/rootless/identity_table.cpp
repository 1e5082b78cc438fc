// Tracks the emulated uids and gids (the "identity") of each process in a rootless container. A
// process carries the index of its identity as the soft value of an unused resource limit, which
// its children inherit.

#include "sandbox/rootless/identity_table.hpp"

#include <algorithm>
#include <utility>

namespace slipway::sandbox {
namespace {

constexpr rlim_t kInitialIdentityIndex = 0;

}  // namespace

IdentityTable::IdentityTable(const User& initial_user) {
  Identity initial{.uids = IdSet::all(initial_user.uid),
                   .gids = IdSet::all(initial_user.gid),
                   .groups = initial_user.groups};
  std::ranges::sort(initial.groups);
  identities_.push_back(std::move(initial));
}

void IdentityTable::adopt_initial_identity() {
  rlimit limit{};
  ::getrlimit(kIdentityRlimit, &limit);
  limit.rlim_cur = kInitialIdentityIndex;
  ::setrlimit(kIdentityRlimit, &limit);
}

const Identity& IdentityTable::identity_of(pid_t process) {
  rlimit limit{};
  ::prlimit(process, kIdentityRlimit, nullptr, &limit);
  const rlim_t index = limit.rlim_cur;

  const std::lock_guard lock(mutex_);
  if (index >= identities_.size()) return identities_[kInitialIdentityIndex];
  return identities_[index];
}

void IdentityTable::set_identity(pid_t process, const Identity& identity) {
  // The current limits are read in order to keep the hard limit.
  rlimit limit{};
  if (::prlimit(process, kIdentityRlimit, nullptr, &limit) != 0) return;

  const std::lock_guard lock(mutex_);
  const size_t index = std::ranges::find(identities_, identity) - identities_.begin();
  if (index == identities_.size()) identities_.push_back(identity);

  limit.rlim_cur = index;
  ::prlimit(process, kIdentityRlimit, &limit, nullptr);
}

}  // namespace slipway::sandbox
