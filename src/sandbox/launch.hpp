#pragma once

// A launch is a small supervisor, the first process of new mount and PID namespaces. It makes the mounts,
// runs a program, and watches a pipe from this process. When the pipe closes, be it by `kill -9`, it ends
// every process of the namespace and runs a clean-up program; its exit then takes the mounts with it.
// A byte on the pipe is a signal to pass on.
//
// The supervisor is forked from a process with threads, so it may only make system calls. All that it needs
// is therefore written down beforehand, as a Launch.

#include <sys/types.h>

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "base/fd.hpp"
#include "sandbox/container.hpp"

namespace slipway::sandbox {

struct MountAction {
  std::string type;
  std::string target;  // a folder, created if missing
  std::string options;
  std::string older_options;  // if not empty, tried when the kernel does not know `options`
  unsigned long flags = 0;
};

struct WriteAction {
  std::string path;
  MemoryFile file;
};

// Fails unless the file starts with `content`.
struct ExpectAction {
  std::string path;
  std::string content;
};

using Action = std::variant<MountAction, WriteAction, ExpectAction>;

struct Launch {
  fs::path folder;  // the working folder
  std::vector<Action> actions;
  std::vector<std::string> program;   // an absolute path and arguments; if empty, the actions are all
  std::vector<std::string> clean_up;  // run if the program is stopped from outside
  // Gets the program's output, which then has no input and no terminal. Unset leaves it our own streams.
  std::function<void(std::string_view)> output;
  bool terminal = false;  // the program stays in our session, to hear of changes to the window
};

MountAction mount_overlay(const Overlay& overlay, const fs::path& target);

// Returns the program's exit status. A failed action is an error of the host.
int launch(const Launch& launch);

}  // namespace slipway::sandbox
