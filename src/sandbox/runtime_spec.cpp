#include "sandbox/runtime_spec.hpp"

#include <nlohmann/json.hpp>
#include <sched.h>

namespace slipway::sandbox {
namespace {

using nlohmann::json;

// What every container has in common. The capabilities and hidden paths are those that Docker's have.
//
// The system call filter lists what is refused rather than what is allowed: the capabilities already bar most
// of what Docker's list does, and runc compiles the filter anew for every step. What is left are the kernel's
// key rings, which have no namespace, and interfaces with a record of privilege escalation. clone3 hides its
// flags from a filter, so it reports that it does not exist and the C library falls back to clone.
constexpr std::string_view kCommon = R"({
  "ociVersion": "1.0.2",
  "process": {"capabilities": {"bounding": [
    "CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_MKNOD",
    "CAP_NET_BIND_SERVICE", "CAP_NET_RAW", "CAP_SETFCAP", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID",
    "CAP_SYS_CHROOT"]}},
  "mounts": [
    {"destination": "/proc", "type": "proc", "source": "proc", "options": ["nosuid", "noexec", "nodev"]},
    {"destination": "/dev", "type": "tmpfs", "source": "tmpfs",
     "options": ["nosuid", "strictatime", "mode=755", "size=65536k"]},
    {"destination": "/dev/pts", "type": "devpts", "source": "devpts",
     "options": ["nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"]},
    {"destination": "/dev/shm", "type": "tmpfs", "source": "shm",
     "options": ["nosuid", "noexec", "nodev", "mode=1777"]},
    {"destination": "/dev/mqueue", "type": "mqueue", "source": "mqueue", "options": ["nosuid", "noexec", "nodev"]},
    {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["nosuid", "noexec", "nodev", "ro"]},
    {"destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup",
     "options": ["nosuid", "noexec", "nodev", "ro"]}],
  "linux": {
    "namespaces": [{"type": "mount"}, {"type": "pid"}, {"type": "ipc"}, {"type": "uts"}, {"type": "cgroup"}],
    "resources": {"devices": [{"allow": false, "access": "rwm"}]},
    "maskedPaths": [
      "/proc/acpi", "/proc/asound", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/sched_debug",
      "/proc/scsi", "/proc/timer_list", "/proc/timer_stats", "/sys/devices/virtual/powercap", "/sys/firmware"],
    "readonlyPaths": ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"],
    "seccomp": {
      "defaultAction": "SCMP_ACT_ALLOW",
      "syscalls": [
        {"action": "SCMP_ACT_ERRNO", "names": [
          "add_key", "keyctl", "request_key", "bpf", "perf_event_open", "userfaultfd", "syslog",
          "io_uring_setup", "io_uring_enter", "io_uring_register"]},
        {"action": "SCMP_ACT_ERRNO", "errnoRet": 38, "names": ["clone3"]}]}}})";

json bind(const RootPath& target, const fs::path& source, bool writable) {
  return {{"destination", target.str()},
          {"type", "bind"},
          {"source", source.string()},
          {"options", json::array({"rbind", writable ? "rw" : "ro"})}};
}

json describe(const Mount& mount, const fs::path& source) {
  if (const auto* tmpfs = std::get_if<Tmpfs>(&mount.source)) {
    json options = json::array({"nosuid", "nodev", tmpfs->writable ? "rw" : "ro"});
    if (tmpfs->size != 0) options.push_back("size=" + std::to_string(tmpfs->size));
    return {
        {"destination", mount.target.str()}, {"type", "tmpfs"}, {"source", "tmpfs"}, {"options", options}};
  }
  const auto* host = std::get_if<HostPath>(&mount.source);
  const auto* part = std::get_if<OverlayPart>(&mount.source);
  return bind(mount.target, source,
              (host != nullptr && host->writable) || (part != nullptr && part->writable));
}

}  // namespace

std::string runtime_spec(const Container& container, const fs::path& rootfs,
                         const std::vector<fs::path>& sources, Terminal terminal) {
  json spec = json::parse(kCommon);
  spec["root"]["path"] = rootfs.string();
  spec["hostname"] = container.hostname;

  json& process = spec["process"];
  process["terminal"] = terminal == Terminal::Yes;
  process["args"] = container.args;
  process["env"] = container.env;
  process["cwd"] = container.folder.str();
  process["user"] = {
      {"uid", container.user.uid}, {"gid", container.user.gid}, {"additionalGids", container.user.groups}};
  json& capabilities = process["capabilities"];
  capabilities["effective"] = capabilities["permitted"] = capabilities["bounding"];

  for (size_t i = 0; i < container.mounts.size(); ++i)
    spec["mounts"].push_back(describe(container.mounts[i], sources[i]));

  json& system = spec["linux"];
  if (container.network == Network::None) system["namespaces"].push_back({{"type", "network"}});
  // A new user namespace would give a step every capability over it.
  const json new_user{
      {"index", 0}, {"op", "SCMP_CMP_MASKED_EQ"}, {"value", CLONE_NEWUSER}, {"valueTwo", CLONE_NEWUSER}};
  system["seccomp"]["syscalls"].push_back({{"action", "SCMP_ACT_ERRNO"},
                                           {"names", json::array({"clone", "unshare"})},
                                           {"args", json::array({new_user})}});
#if defined(__x86_64__)
  system["seccomp"]["architectures"] = json::array({"SCMP_ARCH_X86_64", "SCMP_ARCH_X86"});
#endif
  return spec.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace slipway::sandbox
