// Wraps ptrace, and injects system calls into a traced process.
//
// To inject a call, the Puppet writes the instruction `syscall` over the program's first instruction, loads
// the registers, and lets the process run until the call has returned.

#include "sandbox/compile/tracee.hpp"

#include <elf.h>
#include <linux/audit.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/kernel_files.hpp"
#include "sandbox/process_memory.hpp"

namespace slipway::sandbox {
namespace {

// When the supervisor is killed, a Puppet must not go on in the code that was written into it.
constexpr long kOptionsUntilExec = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL;

// With PTRACE_O_TRACESYSGOOD, this is the signal of a stop at the start or the end of a system call.
constexpr int kSystemCallStop = SIGTRAP | 0x80;

// ptrace() fails if the thread has just been killed. waitpid() reports the death later.
void restart(__ptrace_request request, pid_t thread, int wait_status) {
  const int signal = WSTOPSIG(wait_status);
  const bool is_group_stop = stop_event(wait_status) == PTRACE_EVENT_STOP && signal != SIGTRAP;
  const bool is_signal_delivery = stop_event(wait_status) == 0 && signal != kSystemCallStop;
  if (is_group_stop) request = PTRACE_LISTEN;
  ::ptrace(request, thread, nullptr, static_cast<long>(is_signal_delivery ? signal : 0));
}

__ptrace_syscall_info system_call_info(pid_t thread) {
  __ptrace_syscall_info info{};
  ::ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info);
  return info;
}

// A new program finds these words on its stack: the count of its arguments, the addresses of the arguments,
// a null, the addresses of the variables, a null, and the kernel's "auxiliary" pairs up to a null pair.
std::vector<uint64_t> read_initial_stack(pid_t process, uint64_t address) {
  std::vector<uint64_t> words;
  const auto read_next = [&] {
    uint64_t word = 0;
    if (!read_process_memory(process, address + words.size() * sizeof word, &word, sizeof word))
      throw os_error("read the arguments of a program");
    return words.emplace_back(word);
  };

  const uint64_t argument_count = read_next();
  for (uint64_t i = 0; i <= argument_count; ++i) read_next();
  while (read_next() != 0) continue;
  while (read_next() != AT_NULL) read_next();
  read_next();
  return words;
}

}  // namespace

bool host_allows_tracing() {
  static const bool is_allowed = [] {
    constexpr uint64_t kYamaForbidsAttaching = 3;
    // No process has this id, so only a filter can cause another error.
    const bool is_call_allowed = !attach_until_exec(-1) && errno == ESRCH;
    const std::string yama_scope = read_kernel_file("/proc/sys/kernel/yama/ptrace_scope");
    return kCanControlTracees && is_call_allowed &&
           parse_number<uint64_t>(trim(yama_scope)) != kYamaForbidsAttaching;
  }();
  return is_allowed;
}

bool attach_until_exec(pid_t thread) {
  return ::ptrace(PTRACE_SEIZE, thread, nullptr, kOptionsUntilExec) == 0;
}

void trace_descendants(pid_t process) {
  constexpr long kOptions = kOptionsUntilExec | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEEXIT |
                            PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
  if (::ptrace(PTRACE_SETOPTIONS, process, nullptr, kOptions) != 0) throw os_error("watch a compiler");
}

void detach(pid_t thread) { ::ptrace(PTRACE_DETACH, thread, nullptr, nullptr); }

void throw_if_killed(pid_t thread) {
  int status = 0;
  if (::waitpid(thread, &status, __WALL | WNOHANG) == thread) throw TraceeEnded{status};
}

int stop_event(int wait_status) { return wait_status >> 16; }

void resume(pid_t thread, int wait_status) { restart(PTRACE_CONT, thread, wait_status); }

uint64_t event_message(pid_t thread) {
  unsigned long message = ~0UL;
  ::ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &message);
  return message;
}

std::optional<SystemCall> filtered_call(pid_t thread) {
  const __ptrace_syscall_info info = system_call_info(thread);
  if (info.op != PTRACE_SYSCALL_INFO_SECCOMP || info.arch != AUDIT_ARCH_X86_64) return std::nullopt;
  SystemCall call{.thread = thread, .number = static_cast<int>(info.seccomp.nr)};
  std::ranges::copy(info.seccomp.args, call.args.begin());
  return call;
}

uint64_t instruction_pointer(pid_t thread) { return system_call_info(thread).instruction_pointer; }

// ptrace writes whole words.
bool write_code(pid_t thread, uint64_t address, std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(long)) {
    errno = 0;
    long word = ::ptrace(PTRACE_PEEKTEXT, thread, address + offset, nullptr);
    if (errno != 0) return false;
    bytes.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
    if (::ptrace(PTRACE_POKETEXT, thread, address + offset, word) != 0) return false;
  }
  return true;
}

// Runs to the end of a system call. The start of the call, and signals, are passed over.
void Puppet::run_to_system_call_stop() const {
  // The kernel returns these codes, which no program ever sees, from a call that it is about to restart.
  constexpr int64_t kFirstRestartCode = -516;
  constexpr int64_t kLastRestartCode = -512;

  ::ptrace(PTRACE_SYSCALL, process_, nullptr, nullptr);
  while (true) {
    int status = 0;
    if (TEMP_FAILURE_RETRY(::waitpid(process_, &status, __WALL)) < 0) throw os_error("wait for a compiler");
    if (!WIFSTOPPED(status)) throw TraceeEnded{status};

    if (WSTOPSIG(status) == kSystemCallStop) {
      const __ptrace_syscall_info info = system_call_info(process_);
      const bool will_restart = info.exit.rval >= kFirstRestartCode && info.exit.rval <= kLastRestartCode;
      if (info.op == PTRACE_SYSCALL_INFO_EXIT && !will_restart) return;
    }
    restart(PTRACE_SYSCALL, process_, status);
  }
}

#if defined(__x86_64__)

struct Puppet::Registers : user_regs_struct {};

Puppet::Puppet(pid_t process) : process_(process), original_registers_(std::make_shared<Registers>()) {
  constexpr uint64_t kCodeSegmentOf64Bits = 0x33;
  constexpr long kSyscallInstruction = 0x050f;

  // The process is still inside its execve.
  run_to_system_call_stop();
  Registers& registers = *original_registers_;
  if (::ptrace(PTRACE_GETREGS, process_, nullptr, &registers) != 0) throw os_error("watch a compiler");
  if (registers.cs != kCodeSegmentOf64Bits) throw Error(Fault::Host, "is a 32-bit program");

  errno = 0;
  original_code_ = ::ptrace(PTRACE_PEEKTEXT, process_, registers.rip, nullptr);
  if (errno != 0 || ::ptrace(PTRACE_POKETEXT, process_, registers.rip, kSyscallInstruction) != 0) {
    throw os_error("watch a compiler");
  }
}

void Puppet::set_up_call(int number, std::initializer_list<uint64_t> args) const {
  Registers registers = *original_registers_;
  registers.rax = number;
  const std::array slots{&registers.rdi, &registers.rsi, &registers.rdx,
                         &registers.r10, &registers.r8,  &registers.r9};
  for (size_t i = 0; i < args.size(); ++i) *slots.at(i) = std::data(args)[i];
  ::ptrace(PTRACE_SETREGS, process_, nullptr, &registers);
}

void Puppet::release() {
  if (buffer_ != 0) call(SYS_munmap, {buffer_, kBufferSize});
  ::ptrace(PTRACE_POKETEXT, process_, original_registers_->rip, original_code_);
  ::ptrace(PTRACE_SETREGS, process_, nullptr, original_registers_.get());
}

uint64_t Puppet::initial_stack() const { return original_registers_->rsp; }

void Puppet::set_initial_stack(uint64_t address) { original_registers_->rsp = address; }

#else

Puppet::Puppet(pid_t process) : process_(process) { throw Error(Fault::Host, "needs an x86-64 processor"); }
void Puppet::set_up_call(int /*number*/, std::initializer_list<uint64_t> /*args*/) const {}
void Puppet::release() {}
uint64_t Puppet::initial_stack() const { return 0; }
void Puppet::set_initial_stack(uint64_t /*address*/) {}

#endif

int64_t Puppet::call(int number, std::initializer_list<uint64_t> args) {
  set_up_call(number, args);
  run_to_system_call_stop();
  return system_call_info(process_).exit.rval;
}

int64_t Puppet::map_memory(uint64_t size, uint64_t protection) {
  constexpr uint64_t kNoFile = ~uint64_t{0};
  return call(SYS_mmap, {0, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, kNoFile, 0});
}

uint64_t Puppet::buffer() {
  if (buffer_ != 0) return buffer_;
  const int64_t address = map_memory(kBufferSize, PROT_READ | PROT_WRITE);
  if (address < 0) throw os_error("get memory in a compiler", static_cast<int>(-address));
  buffer_ = address;
  return buffer_;
}

uint64_t Puppet::pass(std::string_view bytes) {
  if (bytes.size() > kBufferSize) throw os_error("pass data to a compiler", E2BIG);
  if (!write_process_memory(process_, buffer(), bytes.data(), bytes.size()))
    throw os_error("pass data to a compiler");
  return buffer_;
}

// The new words, and below them a longer copy of the initial stack, go under the present stack.
void Puppet::insert_arguments(size_t position, const std::vector<std::string>& words) {
  constexpr uint64_t kStackAlignment = 16;
  std::vector<uint64_t> stack = read_initial_stack(process_, initial_stack());

  uint64_t address = initial_stack();
  const auto push = [&](const void* data, size_t size) {
    address = (address - size) / kStackAlignment * kStackAlignment;
    if (!write_process_memory(process_, address, data, size)) throw os_error("add arguments to a program");
    return address;
  };

  std::vector<uint64_t> word_addresses;
  word_addresses.reserve(words.size());
  for (const std::string& word : words) word_addresses.push_back(push(word.c_str(), word.size() + 1));
  stack.front() += words.size();
  stack.insert(stack.begin() + 1 + static_cast<ptrdiff_t>(position), word_addresses.begin(),
               word_addresses.end());
  set_initial_stack(push(stack.data(), stack.size() * sizeof(uint64_t)));
}

void Puppet::make_exit() { set_up_call(SYS_exit_group, {0}); }

}  // namespace slipway::sandbox
