// Matches the operations that the kernel has refused with the settings that can cause such a refusal.
//
// A seccomp filter refuses with EPERM or ENOSYS, and AppArmor with EACCES. A missing capability and a masked
// /proc also give EPERM, but each affects only one operation.

#include "doctor/obstacles.hpp"

#include <linux/capability.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <system_error>

#include "base/text.hpp"

namespace slipway::doctor {
namespace {

struct Capability {
  unsigned number;
  const char* name;
};

// Docker and Podman grant all of these by default.
constexpr std::array<Capability, 8> kCapabilitiesOfRealRoot{{{CAP_CHOWN, "CHOWN"},
                                                             {CAP_DAC_OVERRIDE, "DAC_OVERRIDE"},
                                                             {CAP_FOWNER, "FOWNER"},
                                                             {CAP_FSETID, "FSETID"},
                                                             {CAP_SETFCAP, "SETFCAP"},
                                                             {CAP_SETGID, "SETGID"},
                                                             {CAP_SETPCAP, "SETPCAP"},
                                                             {CAP_SETUID, "SETUID"}}};

const char* name_of(Operation operation) {
  switch (operation) {
    case Operation::CreateNamespaces: return "new namespaces";
    case Operation::MapIds: return "the id map of a user namespace";
    case Operation::Mount: return "mount";
    case Operation::MountProc: return "a new /proc";
    case Operation::SetHostname: return "sethostname";
    case Operation::PivotRoot: return "pivot_root";
  }
  return "";
}

int error_code_of(const Evidence& evidence, Operation operation) {
  const auto refusal = evidence.refusals.find(operation);
  if (refusal == evidence.refusals.end()) return 0;
  return refusal->second;
}

// Whether the child did not get far enough to try `operation`.
bool is_untried(const Evidence& evidence, Operation operation) {
  if (evidence.refusals.contains(Operation::CreateNamespaces)) return true;
  return operation == Operation::MountProc && evidence.refusals.contains(Operation::Mount);
}

bool is_refused_or_untried(const Evidence& evidence, Operation operation) {
  return evidence.refusals.contains(operation) || is_untried(evidence, operation);
}

// From Linux 5.12 on, only a process with this capability may map uid 0 into a user namespace.
bool lacks_setfcap(const Evidence& evidence) {
  const Confinement& process = evidence.confinement;
  return process.has_uid_0 && !process.is_real_root && !process.has_capability(CAP_SETFCAP) &&
         is_refused_or_untried(evidence, Operation::MapIds);
}

bool is_stopped_by_masked_proc(const Evidence& evidence) {
  const Confinement& process = evidence.confinement;
  return process.is_proc_masked && !process.is_real_root &&
         is_refused_or_untried(evidence, Operation::MountProc);
}

// The default profiles of Docker, Podman, containerd and CRI-O forbid every mount.
bool is_stopped_by_apparmor(const Evidence& evidence) {
  const std::string& profile = evidence.confinement.apparmor_profile;
  if (profile.empty()) return false;
  const bool is_engine_default = profile == "docker-default" || profile.starts_with("containers-default") ||
                                 profile.starts_with("cri-containerd") || profile.starts_with("crio-default");
  if (is_engine_default && is_untried(evidence, Operation::Mount)) return true;
  return std::ranges::any_of(evidence.refusals, [](const auto& refusal) { return refusal.second == EACCES; });
}

bool is_stopped_by_apparmor_sysctl(const Evidence& evidence) {
  const bool has_failed_early =
      is_refused_or_untried(evidence, Operation::MapIds) || evidence.refusals.contains(Operation::Mount);
  return evidence.apparmor_restricts_user_namespaces && !evidence.confinement.is_real_root &&
         has_failed_early;
}

// Returns the first operation whose refusal only a seccomp filter explains.
std::optional<Operation> refused_by_seccomp(const Evidence& evidence) {
  if (!evidence.confinement.has_seccomp_filter) return std::nullopt;
  for (const auto& [operation, error_code] : evidence.refusals) {
    if (operation == Operation::CreateNamespaces) {
      if (evidence.seccomp_refuses_user_namespaces) return operation;
      continue;
    }
    const bool has_other_cause = operation == Operation::MapIds || is_stopped_by_apparmor_sysctl(evidence) ||
                                 (operation == Operation::MountProc && is_stopped_by_masked_proc(evidence));
    if (!has_other_cause && (error_code == EPERM || error_code == ENOSYS)) return operation;
  }
  return std::nullopt;
}

Obstacle unexplained_obstacle(const Evidence& evidence) {
  // EINVAL means that "/" is not a mount point.
  if (error_code_of(evidence, Operation::Mount) == EINVAL) {
    return {"containers cannot start inside a chroot",
            "enter this root with pivot_root, as bwrap, systemd-nspawn and container runtimes do"};
  }
  const auto& [operation, error_code] = *evidence.refusals.begin();
  return {std::string("the kernel refuses ") + name_of(operation) + ": " +
              std::generic_category().message(error_code),
          "allow namespaces and mounts; a chroot or a security module such as SELinux may forbid them"};
}

}  // namespace

std::vector<Obstacle> find_obstacles(const Evidence& evidence) {
  if (evidence.refusals.empty()) return {};

  std::vector<Obstacle> obstacles;
  if (evidence.refusals.contains(Operation::CreateNamespaces) && !evidence.sysctl_request.empty()) {
    obstacles.push_back({"user namespaces are turned off", evidence.sysctl_request});
  }
  if (is_stopped_by_apparmor_sysctl(evidence)) {
    obstacles.push_back({"AppArmor restricts user namespaces",
                         "add an AppArmor profile that grants Slipway userns, or set the sysctl "
                         "kernel.apparmor_restrict_unprivileged_userns to 0"});
  }
  if (const std::optional<Operation> operation = refused_by_seccomp(evidence)) {
    obstacles.push_back({std::string("a seccomp filter refuses ") + name_of(*operation), kSeccompRequest});
  }
  if (is_stopped_by_apparmor(evidence)) {
    obstacles.push_back({"the AppArmor profile " + evidence.confinement.apparmor_profile + " forbids mounts",
                         "start the container with --security-opt apparmor=unconfined"});
  }
  if (is_stopped_by_masked_proc(evidence)) {
    obstacles.push_back({"parts of /proc are masked",
                         "start the container with --security-opt systempaths=unconfined "
                         "(in Podman, --security-opt unmask=ALL)"});
  }
  if (lacks_setfcap(evidence)) {
    obstacles.push_back({"root cannot enter a user namespace without CAP_SETFCAP",
                         capabilities_request({"SETFCAP"}) + " (or as another user than root)"});
  }

  if (obstacles.empty()) obstacles.push_back(unexplained_obstacle(evidence));
  return obstacles;
}

std::vector<std::string> missing_capabilities(const Confinement& confinement) {
  if (!confinement.is_real_root) return {};
  std::vector<std::string> names;
  for (const Capability& capability : kCapabilitiesOfRealRoot) {
    if (!confinement.has_capability(capability.number)) names.emplace_back(capability.name);
  }
  return names;
}

std::string capabilities_request(const std::vector<std::string>& capabilities) {
  return "start the container with --cap-add=" + join(capabilities, " --cap-add=");
}

}  // namespace slipway::doctor
