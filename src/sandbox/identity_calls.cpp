// The calls that tell and change who a process is, by the rules of credentials(7).
#include <fcntl.h>
#include <sys/prctl.h>

#include <algorithm>
#include <climits>

#include "sandbox/cgroups.hpp"
#include "sandbox/emulation.hpp"

namespace slipway::sandbox {
namespace {

using Side = Identity::Ids Identity::*;
using enum Identity::Role;
constexpr uint32_t kUnchanged = UINT32_MAX;

bool may_be_anybody(const Identity& identity) {
  return identity.uids[Effective] == 0 || identity.keeps_capabilities;
}

// `wanted` is the real, the effective and the saved id.
Answer set_ids(const Caller& caller, Side side, std::array<uint32_t, 3> wanted) {
  Identity next = caller.identity();
  const Identity::Ids& now = caller.identity().*side;
  for (const Identity::Role role : {Real, Effective, Saved}) {
    const uint32_t id = wanted[role];
    if (id == kUnchanged) continue;
    if (!may_be_anybody(caller.identity()) && id != now[Real] && id != now[Effective] && id != now[Saved])
      return -EPERM;
    (next.*side)[role] = id;
  }
  (next.*side)[Files] = (next.*side)[Effective];
  caller.become(next);
  return 0;
}

Answer set_one(const Caller& caller, Side side) {
  const auto id = static_cast<uint32_t>(caller[0]);
  if (id == kUnchanged) return -EINVAL;
  const uint32_t others = may_be_anybody(caller.identity()) ? id : kUnchanged;
  return set_ids(caller, side, {others, id, others});
}

Answer set_two(const Caller& caller, Side side) {
  const auto real = static_cast<uint32_t>(caller[0]);
  const auto effective = static_cast<uint32_t>(caller[1]);
  const Identity::Ids& now = caller.identity().*side;
  const bool is_saved = real != kUnchanged || (effective != kUnchanged && effective != now[Real]);
  const uint32_t saved = effective == kUnchanged ? now[Effective] : effective;
  return set_ids(caller, side, {real, effective, is_saved ? saved : kUnchanged});
}

Answer set_three(const Caller& caller, Side side) {
  return set_ids(
      caller, side,
      {static_cast<uint32_t>(caller[0]), static_cast<uint32_t>(caller[1]), static_cast<uint32_t>(caller[2])});
}

Answer set_for_files(const Caller& caller, Side side) {
  const auto id = static_cast<uint32_t>(caller[0]);
  const Identity::Ids& now = caller.identity().*side;
  if (id != kUnchanged && (may_be_anybody(caller.identity()) || std::ranges::find(now, id) != now.end())) {
    Identity next = caller.identity();
    (next.*side)[Files] = id;
    caller.become(next);
  }
  return now[Files];
}

Answer get_real(const Caller& caller, Side side) { return (caller.identity().*side)[Real]; }
Answer get_effective(const Caller& caller, Side side) { return (caller.identity().*side)[Effective]; }

Answer get_three(const Caller& caller, Side side) {
  for (const Identity::Role role : {Real, Effective, Saved}) {
    if (caller.write(caller[role], &(caller.identity().*side)[role], sizeof(uint32_t)) != 0) return -EFAULT;
  }
  return 0;
}

Answer get_groups(const Caller& caller) {
  const std::vector<uint32_t>& groups = caller.identity().groups;
  const auto count = static_cast<int>(groups.size());
  if (caller.number(0) == 0) return count;
  if (caller.number(0) < count) return -EINVAL;
  return caller.write(caller[1], groups.data(), groups.size() * sizeof(uint32_t)) == 0 ? count : -EFAULT;
}

Answer set_groups(const Caller& caller) {
  if (!may_be_anybody(caller.identity())) return -EPERM;
  if (caller.number(0) < 0 || caller.number(0) > NGROUPS_MAX) return -EINVAL;
  Identity next = caller.identity();
  next.groups.resize(caller.number(0));
  if (!caller.read(caller[1], next.groups.data(), next.groups.size() * sizeof(uint32_t))) return -EFAULT;
  std::ranges::sort(next.groups);
  caller.become(next);
  return 0;
}

Answer keep_capabilities_or_not(const Caller& caller) {
  Identity next = caller.identity();
  next.keeps_capabilities = caller[1] != 0 && may_be_anybody(next);
  caller.become(next);
  return std::nullopt;
}

Answer start_program(const Caller& caller, const Where& where) {
  const std::optional<Found> program = caller.find(where);
  if (!program || !S_ISREG(program->status.st_mode) || (program->status.st_mode & 0111) == 0)
    return std::nullopt;
  Identity next = caller.identity();
  const std::optional<Ownership> owner = caller.owner_of(*program);
  const uint32_t bits = owner ? (program->status.st_mode | owner->set_ids) & (S_ISUID | S_ISGID) : 0;
  // A script's count for nothing.
  if (bits != 0 && caller.may_gain_privileges() &&
      !read_kernel_file(program->file.path()).starts_with("#!")) {
    if ((bits & S_ISUID) != 0) next.uids[Effective] = owner->uid;
    if ((bits & S_ISGID) != 0) next.gids[Effective] = owner->gid;
  }
  for (Identity::Ids* ids : {&next.uids, &next.gids}) (*ids)[Saved] = (*ids)[Files] = (*ids)[Effective];
  next.keeps_capabilities = false;
  if (next != caller.identity()) caller.become(next);
  return std::nullopt;
}

}  // namespace

std::vector<Interception> identity_calls() {
  std::vector<Interception> calls{{"getgroups", get_groups},
                                  {"setgroups", set_groups},
                                  {"prctl", keep_capabilities_or_not, {{0, UINT32_MAX, PR_SET_KEEPCAPS}}},
                                  {"execve",
                                   [](const Caller& c) {
                                     return start_program(c, {AT_FDCWD, c[0]});
                                   }},
                                  {"execveat", [](const Caller& c) {
                                     return start_program(c, {c.number(0), c[1], c.number(4)});
                                   }}};
  const auto add_both = [&](const char* for_users, const char* for_groups,
                            Answer (*answer)(const Caller&, Side)) {
    calls.push_back({for_users, [answer](const Caller& c) { return answer(c, &Identity::uids); }});
    calls.push_back({for_groups, [answer](const Caller& c) { return answer(c, &Identity::gids); }});
  };
  add_both("getuid", "getgid", get_real);
  add_both("geteuid", "getegid", get_effective);
  add_both("getresuid", "getresgid", get_three);
  add_both("setuid", "setgid", set_one);
  add_both("setreuid", "setregid", set_two);
  add_both("setresuid", "setresgid", set_three);
  add_both("setfsuid", "setfsgid", set_for_files);
  return calls;
}

}  // namespace slipway::sandbox
