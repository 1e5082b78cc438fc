#pragma once

// A compile that is running under ptrace. Compiles nest: nvcc, for one, starts a compiler for each GPU
// target. Whatever an inner compile reads and writes, the compiles around it read and write too.

#include <sys/types.h>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiles/compile.hpp"
#include "sandbox/compile/file_calls.hpp"

namespace slipway::sandbox {

// Thread-safe, except where noted.
class WatchedCompile {
 public:
  // `process` is the compiler's first process. `outer` may be null.
  WatchedCompile(pid_t process, std::unique_ptr<compiles::Compile> compile,
                 std::shared_ptr<WatchedCompile> outer);

  pid_t process() const { return process_; }
  const std::shared_ptr<WatchedCompile>& outer() const { return outer_; }
  bool is_within(compiles::Tool tool) const;
  // Whether this compile's program only has a compiler's name, and has now started the real compiler.
  bool is_wrapper_of(const compiles::Command& command) const;

  // These functions also tell the outer compiles.
  void note_call(const SystemCall& call);
  // For files that `process` has failed to open, without stopping. A path may be relative.
  void note_missing_files(pid_t process, const std::vector<std::string>& paths);
  // For a program that a process of the compile has just started.
  void note_program(pid_t process, const compiles::Command& command);
  // For an inner compile in `process` that was replayed from the cache.
  void note_hit(pid_t process, const compiles::Recorded& hit);
  void spoil(const std::string& reason);

  // Call once, at the exit of process(), from the thread that traces the process.
  void finish(int wait_status);

 private:
  using FileIdentity = std::optional<std::pair<dev_t, ino_t>>;

  // This compile, and then the outer compiles.
  std::vector<WatchedCompile*> nest();
  void note_message(pid_t thread, const compiles::Message& message);

  const pid_t process_;
  const std::unique_ptr<compiles::Compile> compile_;
  const std::shared_ptr<WatchedCompile> outer_;
  // The compiler's standard output and standard error. A child may have other files under those numbers.
  const std::array<FileIdentity, 2> streams_;
  std::atomic<bool> has_left_directory_ = false;
  double seconds_of_inner_hits_ = 0;  // only for the tracing thread
};

}  // namespace slipway::sandbox
