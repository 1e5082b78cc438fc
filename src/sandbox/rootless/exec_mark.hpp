#pragma once

// Finds out afterwards whether a process's execve has succeeded, which seccomp does not report.
//
// At each successful exec, the kernel puts 16 fresh random bytes on the new program's stack (AT_RANDOM in
// getauxval(3)). A failed exec leaves the old bytes in place, and a fork copies them.

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

namespace slipway::sandbox {

// The random bytes that a process got at its last exec.
class ExecMark {
 public:
  // Returns nullopt if the process's memory cannot be read.
  static std::optional<ExecMark> of(pid_t process);

  // Whether `process` still runs the program that the mark was taken from, as that process or as a fork.
  bool is_in(pid_t process) const;

 private:
  using Bytes = std::array<char, 16>;

  uint64_t address_ = 0;
  Bytes bytes_{};
};

}  // namespace slipway::sandbox
