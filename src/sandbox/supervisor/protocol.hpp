#pragma once

// The messages between Slipway and a container's supervisor, the helper process that makes the mounts, starts
// the command and waits for it. Both sides are the same executable, so the encoding needs no version.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/container.hpp"

namespace slipway::sandbox {

// The descriptors that the supervisor inherits, after the three standard streams.

// A pipe from Slipway. Each byte is a signal number to forward. At end-of-file, the supervisor exits.
constexpr int kLifelineFd = 3;
// A pipe to Slipway, for the SupervisorReport.
constexpr int kReportFd = 4;
// An in-memory file that contains the SupervisorRequest.
constexpr int kRequestFd = 5;
// A socket to the compile cache of the build. See compile/service_channel.hpp.
constexpr int kCompileServiceFd = 6;
constexpr int kSupervisorDescriptorCount = 7;

// Exit statuses of the supervisor. In all other cases, the supervisor exits with the command's status.
constexpr int kExitCannotReport = 126;
constexpr int kExitCannotStart = 127;
// As in a shell, a process that a signal has killed gets this status plus the signal's number.
constexpr int kExitSignalBase = 128;

// Converts a status from wait() into the exit status that a shell would show.
int shell_exit_status(int wait_status);

// A container, in the form that the supervisor sets up.
struct SupervisorRequest {
  struct Overlay {
    std::string mount_point;  // in the staging directory
    std::string options;      // for mount(2)
  };

  struct File {
    std::string path;  // in the staging directory
    MemoryFile file;
  };

  struct Mount {
    std::string target;       // inside the container
    std::string source;       // the host's path to bind-mount; empty for a tmpfs
    uint64_t tmpfs_size = 0;  // in bytes; 0 selects the kernel's default
    bool writable = false;
    bool is_user_volume = false;  // the user's own files, on which no emulated owner is recorded
  };

  // The supervisor's working directory. Paths of the host may be relative to this directory.
  std::string base_directory;
  // The mount point of a tmpfs that only this container's processes can see.
  // The overlays and the files are created in that tmpfs, so secrets never touch a disk.
  std::string staging_directory;
  // The first overlay is the container's root. Without overlays, the command runs on the host's files.
  std::vector<Overlay> overlays;
  std::vector<File> files;
  std::vector<Mount> mounts;

  std::vector<std::string> args;
  // If `args` is empty, the supervisor runs no command, and prints this file of the container's root.
  std::string file_to_print;
  std::vector<std::string> env;
  std::string working_directory;
  User user;
  std::string hostname;
  ProcessLimits limits;

  // Whether the container gets its own network namespace, with only a loopback interface.
  bool is_offline = false;
  // Whether the command is the user's own, as for `slipway run`, and not a build step.
  // Such a command does not run as PID 1, because PID 1 would ignore Ctrl-C.
  bool is_attached = false;
  // Whether the standard streams are a pseudoterminal that belongs to the container.
  bool has_terminal = false;
  // For a rootless container: the directory that records the emulated owners of files that cannot hold an
  // xattr, such as symlinks.
  std::string owner_table;

  // Whether the supervisor intercepts compiles. CompileCaching explains the other members.
  bool caches_compiles = false;
  double verified_share = 0;
  std::vector<std::string> secrets;
  bool takes_turns = false;
  compiles::Widening widening;

  // Whether the supervisor reports the command's reads. Excludes `caches_compiles`.
  bool tracks_reads = false;

  bool observes_calls() const { return caches_compiles || tracks_reads; }
  bool runs_on_host_files() const { return overlays.empty(); }
  // Whether `mount` shows a part of Slipway's own data directory directly, as a cache mount does.
  bool is_cache_mount(const Mount& mount) const;

  std::string encode() const;
  static SupervisorRequest decode(std::string_view bytes);
};

// What the supervisor tells Slipway at the end, in addition to its exit status.
struct SupervisorReport {
  uint64_t largest_process_peak = 0;  // resident memory, in bytes
  Reads reads;                        // empty unless they were tracked, and none can have been missed

  // If `fault` is not 0, the command did not start or had to be stopped, and these fields are the parts of
  // the Error.
  int fault = 0;
  std::string cause;
  std::string remedy;

  std::string encode() const;
  // Decodes the first report in `bytes`. If the command fails to start, then the command's process writes a
  // report with the error, and the supervisor appends its own report.
  // Empty input, which a killed supervisor leaves, gives a report without an error.
  static SupervisorReport decode(std::string_view bytes);
};

}  // namespace slipway::sandbox
