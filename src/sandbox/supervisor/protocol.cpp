// Encodes and decodes the messages between Slipway and a container's supervisor, the helper process that
// makes the mounts and starts the command.
//
// The messages are encoded as CBOR. JSON would not do, because arguments, paths and secrets need not be
// valid UTF-8.

#include "sandbox/supervisor/protocol.hpp"

#include <nlohmann/json.hpp>
#include <sys/wait.h>

namespace slipway {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ulimit, soft, hard)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProcessLimits, shm_size, ulimits)

}  // namespace slipway

namespace slipway::compiles {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Widening, jobs, includes_serial_make)

}  // namespace slipway::compiles

namespace slipway::sandbox {

// Every field must be listed here. A field that is missing silently keeps its default in the receiver.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryFile, content, mode, uid, gid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(User, uid, gid, groups)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SupervisorRequest::Overlay, mount_point, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SupervisorRequest::File, path, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SupervisorRequest::Mount, target, source, tmpfs_size, writable,
                                   is_user_volume)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SupervisorRequest, base_directory, staging_directory, overlays, files,
                                   mounts, args, file_to_print, env, working_directory, user, hostname,
                                   limits, is_offline, is_attached, has_terminal, owner_table,
                                   caches_compiles, verified_share, secrets, takes_turns, widening,
                                   tracks_reads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SupervisorReport, largest_process_peak, reads, fault, cause, remedy)

namespace {

std::string encode_cbor(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

}  // namespace

int shell_exit_status(int wait_status) {
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
  return kExitSignalBase + WTERMSIG(wait_status);
}

bool SupervisorRequest::is_cache_mount(const Mount& mount) const {
  const bool is_staged = mount.source.starts_with(staging_directory);
  return !mount.is_user_volume && !is_staged && mount.source.starts_with(base_directory + "/");
}

std::string SupervisorRequest::encode() const { return encode_cbor(*this); }

SupervisorRequest SupervisorRequest::decode(std::string_view bytes) {
  return nlohmann::json::from_cbor(bytes).get<SupervisorRequest>();
}

std::string SupervisorReport::encode() const { return encode_cbor(*this); }

SupervisorReport SupervisorReport::decode(std::string_view bytes) {
  if (bytes.empty()) return {};
  return nlohmann::json::from_cbor(bytes, /*strict=*/false).get<SupervisorReport>();
}

}  // namespace slipway::sandbox
