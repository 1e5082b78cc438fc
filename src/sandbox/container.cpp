#include "sandbox/container.hpp"

#include "base/owners.hpp"
#include "sandbox/launch.hpp"
#include "sandbox/terminal.hpp"

namespace slipway::sandbox {
namespace {

Launch::Overlay describe(const Overlay& overlay, const fs::path& target) {
  std::string options = "lowerdir=";
  for (const auto& lower : overlay.lowers) options += lower.string() + ":";
  options.pop_back();
  options += ",upperdir=" + overlay.upper.string() + ",workdir=" + overlay.work.string() + ",index=off";
  // A user's overlay has neither metacopy nor redirects, and refuses the options.
  if (!is_real_root()) return {target, options + ",userxattr"};
  return {target,
          options + (overlay.metacopy ? ",metacopy=on,redirect_dir=on" : ",metacopy=off,redirect_dir=off")};
}

// The stage is a tmpfs that only the launch sees, so secrets never touch a disk.
Launch describe(const Container& container) {
  const fs::path stage = container.scratch / "stage";
  Launch launch{.base = container.base,
                .stage = stage,
                .overlays = {describe(container.root, stage / "root")},
                .args = container.args,
                .env = container.env,
                .directory = container.directory.str(),
                .user = container.user,
                .hostname = container.hostname,
                .offline = container.network == Network::None,
                .owners = container.owners};
  for (const Mount& mount : container.mounts) {
    const fs::path staged = stage / std::to_string(launch.mounts.size());
    Launch::Mount& made = launch.mounts.emplace_back(Launch::Mount{mount.target.str(), staged});
    if (const auto* host = std::get_if<HostPath>(&mount.source)) {
      made.source = host->path;
      made.writable = host->writable;
      made.is_user_volume = host->is_user_volume;
    } else if (const auto* tmpfs = std::get_if<Tmpfs>(&mount.source)) {
      made = {made.target, "", tmpfs->size, tmpfs->writable};
    } else if (const auto* part = std::get_if<OverlayPart>(&mount.source)) {
      launch.overlays.push_back(describe(part->overlay, staged));
      made.source += part->part.str();
      made.writable = part->writable;
    } else {
      launch.files.push_back({staged, std::get<MemoryFile>(mount.source)});
    }
  }
  return launch;
}

}  // namespace

ExitResult run(const Container& container, const Hooks& hooks) { return launch(describe(container), hooks); }

int run_attached(const Container& container) {
  Launch described = describe(container);
  described.attached = true;
  described.terminal = Terminal::is_present();
  return launch(described, {}).status;
}

CommandResult run_as_root(const Command& command, const fs::path& owners) {
  if (is_real_root()) return run_command(command);
  CommandResult result;
  const auto keep = [&](std::string_view data) {
    result.errors += data;
    command.on_output(data);
  };
  Launch described{.base = "/",
                   .args = command.args,
                   .env = environment_with(command.env),
                   .directory = "/",
                   .owners = owners};
  described.args[0] = require_program(command.args[0], "");
  result.status = launch(described, {.output = keep}).status;
  return result;
}

std::string read_inside(const Container& container, const RootPath& file) {
  Launch described = describe(container);
  described.args.clear();
  described.directory = file.str();
  std::string content;
  launch(described, {.output = [&](std::string_view data) { content += data; }});
  return content;
}

}  // namespace slipway::sandbox
