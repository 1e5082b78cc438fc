#pragma once

// Controls a process of a container with ptrace. Only the thread that has attached to a process may do so.

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::sandbox {

// Whether this file has code for the host's kind of processor.
#if defined(__x86_64__)
constexpr bool kCanControlTracees = true;
#else
constexpr bool kCanControlTracees = false;
#endif

// False if the processor, a seccomp filter or the security module Yama is known to rule out tracing.
bool host_allows_tracing();

struct SystemCall {
  pid_t thread;
  int number;
  std::array<uint64_t, 6> args;
};

// Attaches without stopping the thread. The thread's next stop is at the end of its execve.
bool attach_until_exec(pid_t thread);
// Also stops the process at each call that a seccomp filter selects and at its exit, and likewise its future
// children.
void trace_descendants(pid_t process);
void detach(pid_t thread);
// Throws TraceeEnded if the stopped thread has been killed.
void throw_if_killed(pid_t thread);

// The PTRACE_EVENT_* number in a status from waitpid(), or 0.
int stop_event(int wait_status);
// Lets a stopped thread go on as if it were not traced: a signal is delivered, and SIGSTOP keeps it stopped.
void resume(pid_t thread, int wait_status);
// The number that goes with the present event, such as the wait status at an exit.
uint64_t event_message(pid_t thread);
// The call at which a seccomp filter has stopped the thread. Returns nullopt for a 32-bit program's call.
std::optional<SystemCall> filtered_call(pid_t thread);

// The address of the instruction after the system call at which the thread is stopped.
uint64_t instruction_pointer(pid_t thread);
// Writes to the stopped thread's memory, even where that memory is read-only.
bool write_code(pid_t thread, uint64_t address, std::string_view bytes);

// A process that was stopped has been killed, and has now been reaped.
// This is no std::exception, so that it passes the handlers that let a compile go on without the cache.
struct TraceeEnded {
  int wait_status;
};

// Makes system calls in the name of a process that has just executed a program, before the program's first
// instruction. The calls have the process's user, umask and descriptors, and pass through its seccomp
// filters. The functions may throw TraceeEnded.
class Puppet {
 public:
  // `process` must be stopped at PTRACE_EVENT_EXEC. Throws an Error for a 32-bit program.
  explicit Puppet(pid_t process);

  // Returns the call's result, or a negative errno.
  int64_t call(int number, std::initializer_list<uint64_t> args = {});
  // Returns the address of new memory in the process, or a negative errno. `protection` is as for mmap().
  int64_t map_memory(uint64_t size, uint64_t protection);
  // Copies `bytes`, at most kBufferSize, into the process, and returns their address. The next call
  // overwrites them.
  uint64_t pass(std::string_view bytes);
  // The address that pass() returns.
  uint64_t buffer();
  // A larger buffer saves system calls for a large output, but every page of it costs a page fault.
  static constexpr size_t kBufferSize = size_t{256} * 1024;

  // Inserts `words` into the program's arguments, before the argument with the index `position`.
  // /proc/PID/cmdline keeps the earlier arguments.
  void insert_arguments(size_t position, const std::vector<std::string>& words);

  // Each Puppet ends with one of these two functions. Both leave the process stopped.
  // Puts the process back as it was.
  void release();
  // Makes the process exit with status 0 when it goes on.
  void make_exit();

 private:
  void set_up_call(int number, std::initializer_list<uint64_t> args) const;
  void run_to_system_call_stop() const;
  uint64_t initial_stack() const;
  void set_initial_stack(uint64_t address);

  struct Registers;
  pid_t process_;
  std::shared_ptr<Registers> original_registers_;
  long original_code_ = 0;
  uint64_t buffer_ = 0;
};

}  // namespace slipway::sandbox
