#pragma once

// What /proc says about a process of a container. Every path is as the process itself sees it.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiles/command.hpp"
#include "compiles/file_view.hpp"

namespace slipway::sandbox {

class ProcessFacts {
 public:
  explicit ProcessFacts(pid_t thread)
      : thread_(thread), directory_("/proc/" + std::to_string(thread) + "/") {}

  compiles::FileView files() const;
  // The path of an open file, or of the working directory for AT_FDCWD. Empty for a file without a path.
  std::string path_of(int descriptor) const;
  // The path of the program that the process runs.
  std::string program() const;
  // The program, and the dynamic loader that the kernel has loaded with it. Call right after an execve.
  std::vector<std::string> mapped_files() const;

  // The call that the process has just made. Leaves Command::words and Command::uid unset.
  compiles::Command command() const;

  // Tells apart the pipes and files behind descriptors. Returns nullopt for a closed descriptor.
  std::optional<std::pair<dev_t, ino_t>> identity_of(int descriptor) const;
  // The process of a thread, or else the parent of a process.
  pid_t creator() const;
  bool is_main_thread() const;
  bool is_traced() const;
  // The processor time of the process and of the children that it has waited for.
  double processor_seconds() const;

 private:
  std::string inside_root(const std::string& host_path) const;
  std::string follow_link(const std::string& name) const;

  pid_t thread_;
  std::string directory_;
};

}  // namespace slipway::sandbox
