// Judges from a RUN instruction alone whether the step may use a tmpfs. No file is read, so the answer costs
// a cached build no time, and is the same on every host.

#include "engine/run/tmpfs_use.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "base/text.hpp"

namespace slipway::engine {
namespace {

bool is_mounted_from_tmpfs(const plan::Mount& mount) {
  const auto* secret = std::get_if<plan::SecretMount>(&mount.what);
  return std::holds_alternative<plan::TmpfsMount>(mount.what) || (secret != nullptr && secret->as_file);
}

// Returns the step's commands. A heredoc script follows the arguments.
std::string commands_of(const plan::Run& run) {
  std::string commands = join(run.args, " ");
  for (const plan::Mount& mount : run.mounts) {
    if (const auto* script = std::get_if<plan::ScriptMount>(&mount.what)) commands += "\n" + script->content;
  }
  return commands;
}

// /dev is a tmpfs, and /dev/shm is another. Debian also has the symlink /run/shm.
bool names_tmpfs_path(std::string text) {
  if (text.find("/dev") == std::string::npos && text.find("shm") == std::string::npos) return false;

  static const RE2 kStandardDevice(R"(/dev/(null|zero|full|u?random|tty|std(in|out|err)|fd|tcp|udp)\b)",
                                   RE2::Latin1);
  static const RE2 kTmpfsPath(R"(/dev\b|\bshm\b)", RE2::Latin1);
  RE2::GlobalReplace(&text, kStandardDevice, "");
  return RE2::PartialMatch(text, kTmpfsPath);
}

}  // namespace

bool may_use_tmpfs(const plan::Run& run) {
  if (std::ranges::any_of(run.mounts, is_mounted_from_tmpfs)) return true;

  return names_tmpfs_path(join({commands_of(run), join(run.env, "\n"), run.directory.str()}, "\n"));
}

}  // namespace slipway::engine
