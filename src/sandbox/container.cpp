#include "sandbox/container.hpp"

#include <sys/mount.h>
#include <termios.h>
#include <unistd.h>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "sandbox/launch.hpp"
#include "sandbox/runtime_spec.hpp"

namespace slipway::sandbox {
namespace {

// The bundle lies on a tmpfs that only the launch sees, so secrets never touch a disk.
Launch prepare(const Container& container, Terminal terminal) {
  const fs::path bundle = fs::canonical(container.scratch) / "bundle";  // runc refuses a root behind a link
  Launch launch{.folder = container.base, .terminal = terminal == Terminal::Yes};
  auto& actions = launch.actions;
  actions.emplace_back(
      MountAction{.type = "proc", .target = "/proc", .flags = MS_NOSUID | MS_NODEV | MS_NOEXEC});
  actions.emplace_back(MountAction{.type = "tmpfs", .target = bundle, .options = "mode=700"});
  actions.emplace_back(mount_overlay(container.root, bundle / "rootfs"));

  std::vector<fs::path> sources;
  for (const Mount& mount : container.mounts) {
    fs::path source = bundle / std::to_string(sources.size());
    if (const auto* host = std::get_if<HostPath>(&mount.source)) {
      source = host->path;
    } else if (const auto* file = std::get_if<MemoryFile>(&mount.source)) {
      actions.emplace_back(WriteAction{source, *file});
    } else if (const auto* part = std::get_if<OverlayPart>(&mount.source)) {
      actions.emplace_back(mount_overlay(part->overlay, source));
      source /= part->part.relative();
    }
    sources.push_back(std::move(source));
  }
  actions.emplace_back(
      WriteAction{bundle / "config.json", {runtime_spec(container, bundle / "rootfs", sources, terminal)}});

  const std::string runc = require_program("runc", "runc");
  const std::string name = "slipway-" + random_hex(8);
  const std::string state = bundle / "state";
  launch.program = {runc,  "--root",   state,  "--log", container.scratch / "runc.log",
                    "run", "--bundle", bundle, name};
  launch.clean_up = {runc, "--root", state, "delete", "--force", name};
  return launch;
}

// runc exits with 1 both for itself and for the program. Only its log tells which.
void throw_if_runc_failed(const Container& container) {
  const fs::path log = container.scratch / "runc.log";
  if (!fs::exists(log)) return;
  for (const auto& line : split(read_file(log), '\n')) {
    constexpr std::string_view kMark = "level=error msg=\"runc run failed: ";
    const size_t at = line.find(kMark);
    if (at == std::string::npos) continue;
    std::string cause =
        replace_all(line.substr(at + kMark.size(), line.rfind('"') - at - kMark.size()), "\\\"", "\"");
    cause = printable(replace_all(cause, "unable to start container process: ", ""));
    if (cause.find("exec: ") != std::string::npos) {
      throw Error(Fault::Step, "cannot start " + quote(container.args.at(0)) + ": " + cause)
          .remedy("check that the image has this program, that it is executable, and that PATH leads to it");
    }
    if (cause.find("chdir to cwd") != std::string::npos) {
      throw Error(Fault::Step, cause).remedy("check that the user may enter the working folder");
    }
    if (cause.find("error mounting") != std::string::npos) {
      throw Error(Fault::Step, replace_all(cause, container.scratch.string(), "..."))
          .remedy(
              "a mount inside a read-only one needs its folder to exist there; and none may hide /, /dev or "
              "/proc");
    }
    throw Error(Fault::Host, "runc cannot start the container: " + cause);
  }
}

int finish(const Container& container, const Launch& prepared) {
  const int status = launch(prepared);
  if (status != 0) throw_if_runc_failed(container);
  return status;
}

// runc makes the terminal raw, and cannot undo that if it is killed.
class SavedTerminal {
 public:
  SavedTerminal()
      : saved_(::isatty(1) != 0 && ::isatty(2) != 0 && ::tcgetpgrp(0) == ::getpgrp() &&
               ::tcgetattr(0, &settings_) == 0) {}
  SavedTerminal(const SavedTerminal&) = delete;
  SavedTerminal& operator=(const SavedTerminal&) = delete;
  ~SavedTerminal() {
    if (saved_) ::tcsetattr(0, TCSANOW, &settings_);
  }
  Terminal terminal() const { return saved_ ? Terminal::Yes : Terminal::No; }

 private:
  termios settings_{};
  bool saved_;
};

}  // namespace

int run(const Container& container, const std::function<void(std::string_view)>& output) {
  Launch prepared = prepare(container, Terminal::No);
  prepared.output = output;
  return finish(container, prepared);
}

int run_attached(Container container) {
  // The first process of a namespace ignores Ctrl-C unless it asks for it, so tini takes that place.
  if (const auto init = find_program("tini-static")) {
    container.mounts.push_back({RootPath("/dev/init"), HostPath{*init}});
    container.args.insert(container.args.begin(), {"/dev/init", "--"});
  }
  const SavedTerminal saved;
  return finish(container, prepare(container, saved.terminal()));
}

}  // namespace slipway::sandbox
