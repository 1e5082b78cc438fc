// Writes the x86-64 instructions of the shortcuts into a traced process.

#include "sandbox/compile/gcc_shortcuts.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "base/text.hpp"
#include "sandbox/process_memory.hpp"
#include "sandbox/seccomp_filter.hpp"

namespace slipway::sandbox {
namespace {

using namespace std::string_view_literals;

// The list of missing headers has the count of its used bytes, a spare word, and then null-terminated paths.
// A list that has reached this size takes no further path. kListMissingHeader has both numbers too.
constexpr uint64_t kListHeaderSize = 16;
constexpr uint64_t kFullListSize = 0x100000;

// Where the shortcut for open lies in the page of code. The shortcut for readlink lies at the start.
constexpr uint64_t kOpenShortcutOffset = 64;

constexpr std::string_view kLoadNumber = "\xb8"sv;          // mov eax, before the number
constexpr std::string_view kLoadList = "\x48\xb9"sv;        // mov rcx, before the address
constexpr std::string_view kSyscall = "\x0f\x05"sv;         // syscall
constexpr std::string_view kJumpIfNegative = "\x0f\x88"sv;  // js, before its distance
constexpr std::string_view kJumpIfZero = "\x0f\x84"sv;      // jz, before its distance
constexpr std::string_view kJump = "\xe9"sv;                // jmp, before its distance

// Has the arguments of readlink. Sets the sign flag if the call fails.
constexpr std::string_view kTryReadlink =
    "\xb8\x59\x00\x00\x00"  // mov eax, SYS_readlink
    "\x48\x0f\xba\xea\x3e"  // bts rdx, 62          sets the mark
    "\x0f\x05"              // syscall
    "\x48\x0f\xba\xf2\x3e"  // btr rdx, 62
    "\x48\x85\xc0"sv;       // test rax, rax

// Has the arguments of openat, and the list in rcx. If the call is for a header that is missing, lists the
// path, puts -ENOENT into rax and sets the zero flag. Changes no register that a system call keeps.
constexpr std::string_view kListMissingHeader =
    "\x83\xff\x9c"                      //          cmp edi, AT_FDCWD
    "\x75\x5d"                          //          jne end
    "\x81\xfa\x00\x01\x00\x00"          //          cmp edx, O_RDONLY | O_NOCTTY
    "\x75\x55"                          //          jne end
    "\x48\x8d\x64\x24\x80"              //          lea rsp, [rsp - 128]    skips the caller's red zone
    "\x57\x56\x52\x51"                  //          push rdi, rsi, rdx, rcx
    "\x48\x89\xf7"                      //          mov rdi, rsi
    "\x48\x8d\x71\x08"                  //          lea rsi, [rcx + 8]      the spare word
    "\xba\x01\x00\x00\x00"              //          mov edx, 1
    "\x48\x0f\xba\xea\x3e"              //          bts rdx, 62             sets the mark
    "\xb8\x59\x00\x00\x00"              //          mov eax, SYS_readlink
    "\x0f\x05"                          //          syscall
    "\x59"                              //          pop rcx
    "\x48\x83\xf8\xfe"                  //          cmp rax, -ENOENT
    "\x75\x22"                          //          jne restore
    "\x48\x8b\x11"                      //          mov rdx, [rcx]
    "\x48\x81\xfa\x00\x00\x10\x00"      //          cmp rdx, kFullListSize
    "\x77\x16"                          //          ja restore
    "\x40\x8a\x37"                      // copy:    mov sil, [rdi]
    "\x48\xff\xc7"                      //          inc rdi
    "\x40\x88\x74\x11\x10"              //          mov [rcx + rdx + kListHeaderSize], sil
    "\x48\xff\xc2"                      //          inc rdx
    "\x40\x84\xf6"                      //          test sil, sil
    "\x75\xed"                          //          jne copy
    "\x48\x89\x11"                      //          mov [rcx], rdx
    "\x5a\x5e\x5f"                      // restore: pop rdx, rsi, rdi
    "\x48\x8d\xa4\x24\x80\x00\x00\x00"  //          lea rsp, [rsp + 128]
    ""sv;                               // end:

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// Instructions that will lie at a known address.
struct MachineCode {
  uint64_t address;
  std::string bytes{};
  bool reaches_its_targets = true;

  void add_jump(std::string_view instruction, uint64_t target) {
    bytes += instruction;
    const auto distance = static_cast<int64_t>(target - (address + bytes.size() + sizeof(int32_t)));
    if (!std::in_range<int32_t>(distance)) reaches_its_targets = false;
    bytes += bytes_of(static_cast<int32_t>(distance));
  }
};

// Makes the function that is stopped at `call` run `shortcut` first. If the jump `skip_if` is then taken, the
// function goes on as if its call had returned. Returns false if the function is left as it is.
bool redirect(const SystemCall& call, MachineCode shortcut, std::string_view skip_if) {
  const std::string load_number = std::string(kLoadNumber) + bytes_of(int32_t{call.number});
  const uint64_t after_syscall = instruction_pointer(call.thread);
  const uint64_t syscall = after_syscall - kSyscall.size();
  const uint64_t load = syscall - load_number.size();
  std::string found(load_number.size(), '\0');
  if (!read_process_memory(call.thread, load, found.data(), found.size()) || found != load_number)
    return false;

  shortcut.add_jump(skip_if, after_syscall);
  shortcut.bytes += load_number;
  shortcut.add_jump(kJump, syscall);

  // The jump is exactly as long as the instruction that it replaces.
  MachineCode detour{.address = load};
  detour.add_jump(kJump, shortcut.address);

  return shortcut.reaches_its_targets && detour.reaches_its_targets &&
         write_code(call.thread, shortcut.address, shortcut.bytes) &&
         write_code(call.thread, detour.address, detour.bytes);
}

// Only the preprocessor opens files with these flags.
bool opens_header(const SystemCall& call) {
  return call.number == SCMP_SYS(openat) && static_cast<int>(call.args[2]) == (O_RDONLY | O_NOCTTY);
}

}  // namespace

GccShortcuts::GccShortcuts(Puppet& puppet)
    : code_page_(std::max<int64_t>(puppet.map_memory(::getpagesize(), PROT_READ | PROT_EXEC), 0)),
      list_(std::max<int64_t>(
          puppet.map_memory(kListHeaderSize + kFullListSize + PATH_MAX, PROT_READ | PROT_WRITE), 0)) {}

void GccShortcuts::install_at(const SystemCall& call) {
  if (code_page_ == 0 || list_ == 0) return;

  if (call.number == SCMP_SYS(readlink) && !std::exchange(has_tried_readlink_, true))
    redirect(call, {.address = code_page_, .bytes = std::string(kTryReadlink)}, kJumpIfNegative);

  if (opens_header(call) && !std::exchange(has_tried_open_, true)) {
    const std::string code = std::string(kLoadList) + bytes_of(list_) + std::string(kListMissingHeader);
    has_open_shortcut_ =
        redirect(call, {.address = code_page_ + kOpenShortcutOffset, .bytes = code}, kJumpIfZero);
  }
}

std::optional<std::vector<std::string>> GccShortcuts::missing_headers(pid_t process) const {
  uint64_t size = 0;
  if (!read_process_memory(process, list_, &size, sizeof size) || size > kFullListSize + PATH_MAX)
    return std::nullopt;

  std::string paths(size, '\0');
  if (!read_process_memory(process, list_ + kListHeaderSize, paths.data(), size)) return std::nullopt;
  if (!paths.empty()) paths.pop_back();
  return split(paths, '\0');
}

}  // namespace slipway::sandbox
