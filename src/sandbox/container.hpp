#pragma once

// Describes a container, and runs it. Slipway starts containers itself, without a runtime such as runc. Each
// container has a supervisor: a helper process that makes the mounts and starts the command.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/process.hpp"
#include "base/process_limits.hpp"
#include "base/root_path.hpp"
#include "compiles/build_tools.hpp"
#include "compiles/service.hpp"
#include "sandbox/reads/reads.hpp"

namespace slipway::sandbox {

// The directories of an overlayfs mount.
// The paths are relative to Container::base, which keeps the mount options short and free of escapes.
struct Overlay {
  // The topmost lower directory comes first.
  std::vector<fs::path> lowers;
  // Turns on the metacopy and redirect_dir features. The lower directories may then contain stubs, which are
  // files whose data is in a deeper layer, and the kernel will create such stubs in the upper directory.
  bool metacopy = false;
  fs::path upper;
  fs::path work;
};

// The four types below are the possible sources of a Mount.

// A bind mount of a file or directory of the host.
struct HostPath {
  fs::path path;
  bool writable = false;
  // True if the files are the user's own, and not in Slipway's cache. A rootless container emulates chown by
  // recording the owner with the file, but leaves no such records on the user's files.
  bool is_user_volume = false;
};

// A file or directory inside an additional overlay.
struct OverlayPart {
  Overlay overlay;
  RootPath part;
  bool writable = false;
};

struct Tmpfs {
  uint64_t size = 0;  // in bytes; 0 selects the kernel's default
  bool writable = true;
};

// A read-only file that never touches a disk, such as a secret.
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
  std::vector<uint32_t> groups;  // the supplementary groups
};

enum class Network {
  Host,  // The container shares the host's network namespace.
  None,  // The container has only a loopback interface.
};

// How the compiles of a container are cached. See compile/tracer.hpp.
struct CompileCaching {
  compiles::Service* service = nullptr;  // if null, no compile is intercepted
  double verified_share = 0;         // the share of hits, from 0 to 1, that are compiled anew and compared
  std::vector<std::string> secrets;  // a compile that touches one of these is not cached
  // Set in a step that runs on several nodes. Each compile then awaits its turn from `service`.
  bool takes_turns = false;
  compiles::Widening widening;
};

// A command that runs in its own mount, PID, IPC, UTS and cgroup namespaces, with Docker's default
// capabilities. /proc, /dev and /sys are always mounted.
struct Container {
  // The directory that the paths of overlays are relative to.
  fs::path base;
  // An empty directory that this run may use.
  fs::path scratch;
  Overlay root;
  // Mounted in this order. A mount point that does not exist is created in the root's upper directory.
  std::vector<Mount> mounts;

  std::vector<std::string> args;
  std::vector<std::string> env;
  // The working directory.
  RootPath directory;
  User user;
  std::string hostname;
  Network network = Network::Host;
  ProcessLimits limits;
  // For a rootless container: the directory that records the emulated owners of files that cannot hold an
  // xattr, such as symlinks.
  fs::path owners;
  CompileCaching compile_caching;
  // Whether the result lists the command's reads. The reads of a cached compile would go unseen, so
  // `compile_caching` must be off.
  bool tracks_reads = false;
};

// Callbacks during a run. They are called on the thread that runs the container.
struct Hooks {
  // Receives the container's standard output and standard error.
  std::function<void(std::string_view)> output;
  // Optional. Receives the id of the supervisor process. All the container's processes descend from the
  // supervisor, and die with the supervisor.
  std::function<void(pid_t)> started;
  // Optional. After this call, the kernel may give the supervisor's id to another process.
  std::function<void()> before_reaping;
};

struct ExitResult {
  // The exit status of the command, or 128 plus the number of the signal that killed the command.
  int status = 0;
  double cpu_seconds = 0;
  // The peak resident memory of the largest process, in bytes.
  uint64_t largest_process_peak = 0;
  // Empty unless the reads were tracked, and none can have been missed.
  Reads reads;
};

// Runs the container to its end, with /dev/null as its standard input.
// Throws an Error with Fault::Step if the program cannot be started.
//
// No other process can see the container's mounts. Neither the mounts nor the container's processes outlive
// this process, even if this process is killed.
ExitResult run(const Container& container, const Hooks& hooks);

// Like run(), but connects the container to this process's standard streams, and returns the exit status.
// If those streams are a terminal, the container gets a terminal too. SIGINT and SIGTERM are forwarded.
int run_attached(const Container& container);

// Runs a program of the host, on the host's file system, as root.
//
// If this process is not root, then root is emulated, and `owners` has the meaning of Container::owners. In
// that case the program's mounts are private, and both of its output streams go to `command.on_output`.
CommandResult run_as_root(const Command& command, const fs::path& owners);

// Mounts the container's root, and returns the content of `file` in that root. No command is run.
std::string read_file_in_container(const Container& container, const RootPath& file);

}  // namespace slipway::sandbox
