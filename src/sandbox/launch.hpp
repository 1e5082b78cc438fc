#pragma once

// A launch has a supervisor: this program again, as the first process of new mount and PID namespaces. It
// makes the mounts, starts the command as the first process of a further PID namespace, and watches a pipe
// from us. When the pipe closes, be it by `kill -9`, it exits, and the kernel ends every process and mount
// below it. A byte on the pipe is a signal to pass on.
//
// Unless we are root, the supervisor is root of a new user namespace too, and emulates the other users.

#include <functional>
#include <string>
#include <vector>

#include "sandbox/container.hpp"

namespace slipway::sandbox {

// The first argument that makes this program a supervisor.
constexpr const char* kSupervisorWord = "--supervise";
// Its descriptors, beside the standard three.
constexpr int kLifeline = 3;
constexpr int kReport = 4;  // it writes a Report there
constexpr int kOrders = 5;  // it reads a Launch there

// A container as the supervisor gets it. Paths of the host may be relative to `base`.
struct Launch {
  struct Overlay {
    std::string target;
    std::string options;
  };
  struct File {
    std::string path;
    MemoryFile file;
  };
  struct Mount {
    std::string target;  // inside the root
    std::string source;  // to bind; if empty, a tmpfs
    uint64_t size = 0;
    bool writable = false;
    bool is_user_volume = false;
  };

  std::string base;
  std::string stage;              // gets a tmpfs, which holds the targets of the next two
  std::vector<Overlay> overlays;  // the first is the root; with none, that is the host's
  std::vector<File> files;
  std::vector<Mount> mounts;
  std::vector<std::string> args;  // if empty, nothing runs: the root's file `directory` is printed
  std::vector<std::string> env;
  std::string directory;
  User user;
  std::string hostname;
  bool offline = false;
  bool attached = false;  // the command is not the first process, which would ignore Ctrl-C
  bool terminal = false;  // the standard streams are one that is its own
  std::string owners;     // the table of EmulatedOwners

  bool is_on_host() const { return overlays.empty(); }
  std::string encode() const;
  static Launch decode(std::string_view bytes);
};

struct Report {
  uint64_t largest_process = 0;  // in bytes
  int fault = 0;                 // if not 0, the command did not start, and the rest is the error
  std::string cause;
  std::string remedy;

  std::string encode() const;
  static Report decode(std::string_view bytes);
};

// What `wait` gave, as a shell would tell it.
int status_of(int waited);

// With no `hooks.output`, the command has our own standard streams, or a terminal that leads to them.
ExitResult launch(const Launch& launch, const Hooks& hooks);

// The supervisor's main function.
[[noreturn]] void supervise();

}  // namespace slipway::sandbox
