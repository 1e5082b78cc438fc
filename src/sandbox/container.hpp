#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/process.hpp"
#include "base/root_path.hpp"

namespace slipway::sandbox {

// The directories of an overlay, relative to Container::base so that they are short and need no escaping.
struct Overlay {
  std::vector<fs::path> lowers;  // the top one first
  bool metacopy = false;         // with redirects: the lowers may hold stubs, and the upper directory will
  fs::path upper;
  fs::path work;
};

struct HostPath {
  fs::path path;
  bool writable = false;
  bool is_user_volume = false;  // not the store's, so no owner is emulated there
};

// A file or directory of an overlay.
struct OverlayPart {
  Overlay overlay;
  RootPath part;
  bool writable = false;
};

struct Tmpfs {
  uint64_t size = 0;  // 0 is the kernel's default
  bool writable = true;
};

// A read-only file that exists only in memory.
struct MemoryFile {
  std::string content;
  uint16_t mode = 0644;
  uint32_t uid = 0;
  uint32_t gid = 0;
};

struct Mount {
  RootPath target;
  std::variant<HostPath, OverlayPart, Tmpfs, MemoryFile> source;
};

struct User {
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::vector<uint32_t> groups;
};

enum class Network { Host, None };

// A process with mount, PID, IPC, UTS and cgroup namespaces of its own, and a container's usual capabilities.
// It also gets /proc, /dev and /sys. A mount point that the root lacks is created in the upper directory.
struct Container {
  fs::path base;
  fs::path scratch;  // an empty directory for this run
  Overlay root;
  std::vector<Mount> mounts;  // in the order of mounting
  std::vector<std::string> args;
  std::vector<std::string> env;
  RootPath directory;
  User user;
  std::string hostname;
  Network network = Network::Host;
  fs::path owners;  // the table of EmulatedOwners
};

struct Hooks {
  std::function<void(std::string_view)> output;
  // With a process that all of the container's descend from, and end with.
  std::function<void(pid_t)> started;
  std::function<void()> ending;  // after this, that number may be another process's
};

struct ExitResult {
  int status = 0;
  double cpu_seconds = 0;
  uint64_t largest_process = 0;  // the peak of its resident memory
};

// Both run the container to its end. A program that cannot be started is an error of the step. Its mounts are
// seen by nobody else, and neither they nor its processes outlive this process, however that ends.

// With no input, and all output given to the hook.
ExitResult run(const Container& container, const Hooks& hooks);
// On this process's standard streams, with a terminal if they are one. SIGINT and SIGTERM are passed on.
// Returns the exit status.
int run_attached(const Container& container);

// Runs a program of the host, on the host's files, as root or in the belief that it is. It may mount, for
// itself alone. Its two outputs both go to `on_output`.
CommandResult run_as_root(const Command& command, const fs::path& owners);

// What the container would find in a file of its root.
std::string read_inside(const Container& container, const RootPath& file);

}  // namespace slipway::sandbox
