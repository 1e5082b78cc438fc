#pragma once

// Finds out what confines this process. A container engine, a service manager or the host's settings may each
// forbid something that Slipway needs in order to start containers of its own.

#include <cstdint>
#include <map>
#include <string>

namespace slipway::doctor {

// The settings that a process can read about itself. Reading them is cheap.
struct Confinement {
  bool has_uid_0 = false;
  // Real root uses its own capabilities. Any other user gets capabilities from a user namespace.
  bool is_real_root = false;
  // The effective capabilities, with a bit for each CAP_* number.
  uint64_t capabilities = 0;
  bool has_seccomp_filter = false;
  // The name of the enforced AppArmor profile, or an empty string.
  std::string apparmor_profile;
  // Whether other mounts cover parts of /proc. The kernel then refuses a user namespace a /proc of its own.
  bool is_proc_masked = false;

  static Confinement of_this_process();

  bool has_capability(unsigned number) const { return ((capabilities >> number) & 1U) != 0; }
  // A text that differs whenever any of the members differs.
  std::string fingerprint() const;
};

// The privileged operations with which a container starts, in their order.
enum class Operation { CreateNamespaces, MapIds, Mount, MountProc, SetHostname, PivotRoot };

// The errno of each operation that has failed. A seccomp filter that kills the process counts as EPERM.
using Refusals = std::map<Operation, int>;

// Tries each operation in a child process, in new namespaces. Nothing outside that process changes.
Refusals try_container_operations();

// Whether a seccomp filter refuses new user namespaces, before the kernel's own checks have a say.
bool seccomp_refuses_user_namespaces();

// Whether this process may call process_vm_readv, with which users are emulated.
bool may_read_process_memory();

}  // namespace slipway::doctor
