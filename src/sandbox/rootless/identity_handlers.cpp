// Emulates the system calls that read or change the uids and gids of a process in a rootless container.
// Seccomp hands these calls to the supervisor, a Slipway process outside the container. Each handler decodes
// the arguments, and reads or updates the calling process's Identity, which holds the emulated ids and
// applies Linux's rules.

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/kernel_files.hpp"
#include "sandbox/rootless/file_handlers.hpp"
#include "sandbox/rootless/handlers.hpp"
#include "sandbox/rootless/path_lookup.hpp"

namespace slipway::sandbox {
namespace {

// The handlers that take an IdKind serve both the uid call in their comment and its gid counterpart.

// getuid()
Reply handle_getid(const Caller& caller, IdKind kind) { return caller.identity().ids(kind).real; }

// geteuid()
Reply handle_geteid(const Caller& caller, IdKind kind) { return caller.identity().ids(kind).effective; }

// getresuid(&real, &effective, &saved)
Reply handle_getresid(const Caller& caller, IdKind kind) {
  const IdSet& ids = caller.identity().ids(kind);
  const auto write_id = [&](size_t argument, uint32_t id) {
    return caller.write_memory(caller.argument(argument), &id, sizeof id) == 0;
  };
  const bool succeeded = write_id(0, ids.real) && write_id(1, ids.effective) && write_id(2, ids.saved);
  return succeeded ? 0 : -EFAULT;
}

// setuid(id)
Reply handle_setid(const Caller& caller, IdKind kind) {
  Identity identity = caller.identity();
  const int result = identity.set_id(kind, caller.uint_argument(0));
  if (result == 0) caller.set_identity(identity);
  return result;
}

// setreuid(real, effective)
Reply handle_setreid(const Caller& caller, IdKind kind) {
  Identity identity = caller.identity();
  const int result =
      identity.set_real_and_effective_ids(kind, caller.uint_argument(0), caller.uint_argument(1));
  if (result == 0) caller.set_identity(identity);
  return result;
}

// setresuid(real, effective, saved)
Reply handle_setresid(const Caller& caller, IdKind kind) {
  Identity identity = caller.identity();
  const int result = identity.set_real_effective_and_saved_ids(
      kind, caller.uint_argument(0), caller.uint_argument(1), caller.uint_argument(2));
  if (result == 0) caller.set_identity(identity);
  return result;
}

// setfsuid(id). This call reports no errors, and always returns the previous id.
Reply handle_setfsid(const Caller& caller, IdKind kind) {
  Identity identity = caller.identity();
  const uint32_t previous_id = identity.ids(kind).filesystem;
  if (identity.set_filesystem_id(kind, caller.uint_argument(0))) caller.set_identity(identity);
  return previous_id;
}

// getgroups(capacity, list). A capacity of 0 asks only for the number of groups.
Reply handle_getgroups(const Caller& caller) {
  const std::vector<uint32_t>& groups = caller.identity().groups;
  const auto count = static_cast<int>(groups.size());
  const int capacity = caller.int_argument(0);
  if (capacity == 0) return count;
  if (capacity < count) return -EINVAL;

  if (caller.write_memory(caller.argument(1), groups.data(), count * sizeof(uint32_t)) != 0) return -EFAULT;
  return count;
}

// setgroups(count, list)
Reply handle_setgroups(const Caller& caller) {
  if (!caller.identity().is_privileged()) return -EPERM;
  const int count = caller.int_argument(0);
  if (count < 0 || count > NGROUPS_MAX) return -EINVAL;

  Identity identity = caller.identity();
  identity.groups.resize(count);
  if (!caller.read_memory(caller.argument(1), identity.groups.data(), count * sizeof(uint32_t))) {
    return -EFAULT;
  }
  std::ranges::sort(identity.groups);
  caller.set_identity(identity);
  return 0;
}

// prctl(PR_SET_KEEPCAPS, enable)
Reply handle_set_keepcaps(const Caller& caller) {
  Identity identity = caller.identity();
  identity.keeps_capabilities = caller.argument(1) != 0 && identity.is_privileged();
  caller.set_identity(identity);
  return kPassToKernel;
}

bool is_executable_file(const ContainerFile& file) {
  return S_ISREG(file.status.st_mode) && (file.status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
}

// Linux ignores the setuid and setgid bits of a script, of a program on a nosuid mount, and of any program
// under no_new_privs. Every tmpfs of a container is mounted with nosuid.
bool set_id_bits_take_effect(const Caller& caller, const ContainerFile& program) {
  return !caller.has_no_new_privs() && !is_on_tmpfs(program.descriptor) &&
         !file_starts_with(program.proc_path(), "#!");
}

Identity identity_after_exec(const Caller& caller, const ContainerFile& program) {
  std::optional<uint32_t> setuid_owner;
  std::optional<uint32_t> setgid_group;
  if (const std::optional<Ownership> owner = caller.owner_of(program)) {
    const uint32_t set_id_bits = (program.status.st_mode | owner->set_ids) & kSetIdBits;
    if (set_id_bits != 0 && set_id_bits_take_effect(caller, program)) {
      if ((set_id_bits & S_ISUID) != 0) setuid_owner = owner->uid;
      if ((set_id_bits & S_ISGID) != 0) setgid_group = owner->gid;
    }
  }

  Identity identity = caller.identity();
  identity.apply_exec(setuid_owner, setgid_group);
  return identity;
}

// A step might ignore the kernel's refusal, and so give other files than on other hosts. The step is stopped.
Error noexec_cache_error(const Caller& caller, const PathArgument& path) {
  const std::string program = quote(caller.read_string(path.address).value_or(""));
  return Error(Fault::Host, "cannot run " + program + ", since cache mounts are on a disk with noexec")
      .remedy("set SLIPWAY_SCRATCH to a directory on a local disk that is mounted without noexec");
}

Reply emulate_exec(const Caller& caller, const PathArgument& path) {
  const std::optional<ContainerFile> program = find_file(caller, path);
  if (!program || !is_executable_file(*program)) {
    caller.set_identity_after_exec(caller.identity());
    return kPassToKernel;
  }
  if (!has_permission(caller, *program, X_OK)) return -EACCES;
  if (caller.is_on_noexec_cache(*program)) throw noexec_cache_error(caller, path);

  caller.set_identity_after_exec(identity_after_exec(caller, *program));
  return kPassToKernel;
}

// execve(path, argv, envp)
Reply handle_execve(const Caller& caller) { return emulate_exec(caller, path_argument(caller, 0)); }

// execveat(dirfd, path, argv, envp, flags)
Reply handle_execveat(const Caller& caller) {
  return emulate_exec(caller, path_at_argument(caller, 0, caller.int_argument(4)));
}

}  // namespace

SyscallHandlers identity_handlers() {
  const ArgumentCondition is_set_keepcaps{.argument = 0, .value = PR_SET_KEEPCAPS};
  SyscallHandlers handlers{{"getgroups", handle_getgroups},
                           {"setgroups", handle_setgroups},
                           {"prctl", handle_set_keepcaps, {is_set_keepcaps}},
                           {"execve", handle_execve},
                           {"execveat", handle_execveat}};

  const auto add_pair = [&](const char* uid_call, const char* gid_call,
                            Reply (*handle)(const Caller&, IdKind)) {
    handlers.push_back({uid_call, [handle](const Caller& caller) { return handle(caller, IdKind::User); }});
    handlers.push_back({gid_call, [handle](const Caller& caller) { return handle(caller, IdKind::Group); }});
  };
  add_pair("getuid", "getgid", handle_getid);
  add_pair("geteuid", "getegid", handle_geteid);
  add_pair("getresuid", "getresgid", handle_getresid);
  add_pair("setuid", "setgid", handle_setid);
  add_pair("setreuid", "setregid", handle_setreid);
  add_pair("setresuid", "setresgid", handle_setresid);
  add_pair("setfsuid", "setfsgid", handle_setfsid);
  return handlers;
}

}  // namespace slipway::sandbox
