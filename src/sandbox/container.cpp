// Runs containers, by translating each Container into a request for its supervisor: the helper process that
// makes the mounts and starts the command.

#include "sandbox/container.hpp"

#include "base/owners.hpp"
#include "sandbox/compile/service_channel.hpp"
#include "sandbox/launch.hpp"
#include "sandbox/supervisor/protocol.hpp"
#include "sandbox/terminal.hpp"

namespace slipway::sandbox {
namespace {

std::string overlay_mount_options(const Overlay& overlay) {
  std::string options = "lowerdir=";
  for (const fs::path& lower : overlay.lowers) options += lower.string() + ":";
  options.pop_back();
  options += ",upperdir=" + overlay.upper.string();
  options += ",workdir=" + overlay.work.string();
  options += ",index=off";

  // In a user namespace, overlayfs supports neither metacopy nor redirects, and rejects those options.
  if (!is_real_root()) return options + ",userxattr";
  if (overlay.metacopy) return options + ",metacopy=on,redirect_dir=on";
  return options + ",metacopy=off,redirect_dir=off";
}

// An overlay or an in-memory file is first created in the staging directory, a tmpfs that is private to the
// container, and is bind-mounted from there.
void add_mount(SupervisorRequest& request, const Mount& mount) {
  const fs::path staged_path = fs::path(request.staging_directory) / std::to_string(request.mounts.size());
  SupervisorRequest::Mount entry{.target = mount.target.str()};

  if (const auto* host_path = std::get_if<HostPath>(&mount.source)) {
    entry.source = host_path->path;
    entry.writable = host_path->writable;
    entry.is_user_volume = host_path->is_user_volume;
  } else if (const auto* tmpfs = std::get_if<Tmpfs>(&mount.source)) {
    entry.tmpfs_size = tmpfs->size;
    entry.writable = tmpfs->writable;
  } else if (const auto* overlay_part = std::get_if<OverlayPart>(&mount.source)) {
    request.overlays.push_back(
        {.mount_point = staged_path, .options = overlay_mount_options(overlay_part->overlay)});
    entry.source = staged_path.string() + overlay_part->part.str();
    entry.writable = overlay_part->writable;
  } else {
    request.files.push_back({.path = staged_path, .file = std::get<MemoryFile>(mount.source)});
    entry.source = staged_path;
  }
  request.mounts.push_back(entry);
}

SupervisorRequest request_for(const Container& container) {
  const fs::path staging_directory = container.scratch / "stage";
  const SupervisorRequest::Overlay root{.mount_point = staging_directory / "root",
                                        .options = overlay_mount_options(container.root)};
  SupervisorRequest request{.base_directory = container.base,
                            .staging_directory = staging_directory,
                            .overlays = {root},
                            .args = container.args,
                            .env = container.env,
                            .working_directory = container.directory.str(),
                            .user = container.user,
                            .hostname = container.hostname,
                            .limits = container.limits,
                            .is_offline = container.network == Network::None,
                            .owner_table = container.owners};
  for (const Mount& mount : container.mounts) add_mount(request, mount);
  return request;
}

}  // namespace

ExitResult run(const Container& container, const Hooks& hooks) {
  SupervisorRequest request = request_for(container);
  request.tracks_reads = container.tracks_reads;
  const CompileCaching& caching = container.compile_caching;
  if (caching.service == nullptr) return launch_container(request, hooks);

  request.caches_compiles = true;
  request.verified_share = caching.verified_share;
  request.secrets = caching.secrets;
  request.takes_turns = caching.takes_turns;
  request.widening = caching.widening;
  const ServiceServer server(*caching.service);
  return launch_container(request, hooks, server.supervisor_end());
}

int run_attached(const Container& container) {
  SupervisorRequest request = request_for(container);
  request.is_attached = true;
  request.has_terminal = PseudoTerminal::is_interactive();
  return launch_container(request, {}).status;
}

CommandResult run_as_root(const Command& command, const fs::path& owners) {
  if (is_real_root()) return run_command(command);

  // A request without overlays runs on the host's file system.
  SupervisorRequest request{.base_directory = "/",
                            .args = command.args,
                            .env = environment_with(command.env),
                            .working_directory = "/",
                            .owner_table = owners};
  request.args[0] = require_program(command.args[0], "");

  CommandResult result;
  const auto on_output = [&](std::string_view data) {
    result.errors += data;
    command.on_output(data);
  };
  result.status = launch_container(request, {.output = on_output}).status;
  return result;
}

std::string read_file_in_container(const Container& container, const RootPath& file) {
  SupervisorRequest request = request_for(container);
  request.args.clear();
  request.file_to_print = file.str();

  std::string content;
  launch_container(request, {.output = [&](std::string_view data) { content += data; }});
  return content;
}

}  // namespace slipway::sandbox
