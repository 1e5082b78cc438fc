// Writes the x86-64 instructions of the readlink shortcut into a traced process.

#include "sandbox/compile/readlink_shortcut.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "sandbox/process_memory.hpp"

namespace slipway::sandbox {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kLoadReadlinkNumber = "\xb8\x59\x00\x00\x00"sv;  // mov eax, 89
constexpr std::string_view kSyscall = "\x0f\x05"sv;                         // syscall
constexpr std::string_view kSetMark = "\x48\x0f\xba\xea\x3e"sv;             // bts rdx, 62
constexpr std::string_view kClearMark = "\x48\x0f\xba\xf2\x3e"sv;           // btr rdx, 62
constexpr std::string_view kTestResult = "\x48\x85\xc0"sv;                  // test rax, rax
constexpr std::string_view kJumpIfNegative = "\x0f\x88"sv;                  // js, before its distance
constexpr std::string_view kJump = "\xe9"sv;                                // jmp, before its distance

// Instructions that will lie at a known address.
struct MachineCode {
  uint64_t address;
  std::string bytes{};
  bool reaches_its_targets = true;

  void add_jump(std::string_view instruction, uint64_t target) {
    bytes += instruction;
    const auto distance = static_cast<int64_t>(target - (address + bytes.size() + sizeof(int32_t)));
    if (!std::in_range<int32_t>(distance)) reaches_its_targets = false;
    const auto short_distance = static_cast<int32_t>(distance);
    bytes.append(reinterpret_cast<const char*>(&short_distance), sizeof short_distance);
  }
};

}  // namespace

uint64_t reserve_page_for_shortcut(Puppet& puppet) {
  const int64_t address = puppet.map_memory(::getpagesize(), PROT_READ | PROT_EXEC);
  return address < 0 ? 0 : address;
}

void install_readlink_shortcut(pid_t process, uint64_t page) {
  const uint64_t after_call = instruction_pointer(process);
  const uint64_t call = after_call - kSyscall.size();
  const uint64_t load = call - kLoadReadlinkNumber.size();
  std::string found(kLoadReadlinkNumber.size(), '\0');
  if (!read_process_memory(process, load, found.data(), found.size()) || found != kLoadReadlinkNumber) return;

  MachineCode shortcut{.address = page};
  for (const std::string_view instruction :
       {kLoadReadlinkNumber, kSetMark, kSyscall, kClearMark, kTestResult}) {
    shortcut.bytes += instruction;
  }
  shortcut.add_jump(kJumpIfNegative, after_call);
  shortcut.bytes += kLoadReadlinkNumber;
  shortcut.add_jump(kJump, call);

  // The jump is exactly as long as the instruction that it replaces.
  MachineCode detour{.address = load};
  detour.add_jump(kJump, page);

  if (!shortcut.reaches_its_targets || !detour.reaches_its_targets) return;
  if (write_code(process, shortcut.address, shortcut.bytes))
    write_code(process, detour.address, detour.bytes);
}

}  // namespace slipway::sandbox
