// Lists and decodes the system calls that name a file.

#include "sandbox/compile/file_calls.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "sandbox/compile/gcc_shortcuts.hpp"
#include "sandbox/compile/process_facts.hpp"
#include "sandbox/process_memory.hpp"
#include "sandbox/seccomp_filter.hpp"

namespace slipway::sandbox {
namespace {

using compiles::Access;

// No compiler prints this much in one call, so such a call is not copied.
constexpr uint64_t kLongestMessage = 64 * kMiB;

// Where the arguments of a call name a file. An index is that of an argument, or kNone.
struct PathSlot {
  static constexpr int kNone = -1;

  Access access;
  int directory;           // kNone stands for the working directory
  int path;                // kNone stands for the file `directory` itself
  int open_flags = kNone;  // flags such as O_CREAT, which decide the access
  int at_flags = kNone;    // flags such as AT_SYMLINK_NOFOLLOW
};

const std::map<int, std::vector<PathSlot>>& path_slots_by_number() {
  constexpr int kNone = PathSlot::kNone;
  static const std::map<int, std::vector<PathSlot>> by_number = [] {
    const std::vector<PathSlot> rename{{Access::Remove, kNone, 0}, {Access::Create, kNone, 1}};
    const std::vector<PathSlot> rename_at{{Access::Remove, 0, 1}, {Access::Create, 2, 3}};
    const std::map<std::string, std::vector<PathSlot>> by_name{
        {"open", {{Access::Read, kNone, 0, 1}}},
        {"openat", {{Access::Read, 0, 1, 2}}},
        {"creat", {{Access::Create, kNone, 0}}},
        {"truncate", {{Access::Modify, kNone, 0}}},
        // The tracer reads the program later, which spares the thread that every execve waits for.
        {"execve", {{Access::Probe, kNone, 0}}},
        {"execveat", {{Access::Probe, 0, 1}}},
        {"stat", {{Access::Probe, kNone, 0}}},
        {"lstat", {{Access::ProbeLink, kNone, 0}}},
        {"newfstatat", {{Access::Probe, 0, 1, kNone, 3}}},
        {"statx", {{Access::Probe, 0, 1, kNone, 2}}},
        {"access", {{Access::Probe, kNone, 0}}},
        {"faccessat", {{Access::Probe, 0, 1}}},
        {"faccessat2", {{Access::Probe, 0, 1, kNone, 3}}},
        {"chdir", {{Access::Probe, kNone, 0}}},
        {"readlink", {{Access::ProbeLink, kNone, 0}}},
        {"readlinkat", {{Access::ProbeLink, 0, 1}}},
        {"getdents", {{Access::List, 0, kNone}}},
        {"getdents64", {{Access::List, 0, kNone}}},
        {"unlink", {{Access::Remove, kNone, 0}}},
        {"unlinkat", {{Access::Remove, 0, 1}}},
        {"rmdir", {{Access::Remove, kNone, 0}}},
        {"mkdir", {{Access::MakeDirectory, kNone, 0}}},
        {"mkdirat", {{Access::MakeDirectory, 0, 1}}},
        {"rename", rename},
        {"renameat", rename_at},
        {"renameat2", rename_at},
        {"link", {{Access::Read, kNone, 0}, {Access::Create, kNone, 1}}},
        {"linkat", {{Access::Read, 0, 1}, {Access::Create, 2, 3}}},
        {"symlink", {{Access::Create, kNone, 1}}},
        {"symlinkat", {{Access::Create, 1, 2}}},
    };

    // The number is negative if this architecture lacks the call.
    std::map<int, std::vector<PathSlot>> slots;
    for (const auto& [name, call_slots] : by_name) {
      const int number = seccomp_syscall_resolve_name(name.c_str());
      if (number >= 0) slots.emplace(number, call_slots);
    }
    return slots;
  }();
  return by_number;
}

std::string make_filter() {
  const uint32_t stop = SCMP_ACT_TRACE(0);
  SeccompFilter filter;
  filter.set_attribute(SCMP_FLTATR_ACT_BADARCH, stop);

  for (const auto& [number, slots] : path_slots_by_number()) {
    if (number == SCMP_SYS(execve) || number == SCMP_SYS(execveat)) continue;
    if (number == SCMP_SYS(readlink)) {
      filter.add_rule(stop, number, {masked_argument_equals(2, kUntracedReadlinkMark, 0)});
      continue;
    }
    if (slots.front().at_flags == PathSlot::kNone) {
      filter.add_rule(stop, number);
      continue;
    }
    // The C library makes such a call for each fstat(), with an empty path.
    const auto flags_index = static_cast<unsigned>(slots.front().at_flags);
    filter.add_rule(stop, number, {masked_argument_equals(flags_index, AT_EMPTY_PATH, 0)});
  }
  for (const int number : {SCMP_SYS(write), SCMP_SYS(writev)}) {
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO})
      filter.add_rule(stop, number, {int_argument_equals(0, descriptor)});
  }
  for (const int family : {AF_INET, AF_INET6})
    filter.add_rule(stop, SCMP_SYS(socket), {int_argument_equals(0, family)});
  for (const int number : {SCMP_SYS(fchdir), SCMP_SYS(connect), SCMP_SYS(openat2), SCMP_SYS(chroot)})
    filter.add_rule(stop, number);
  return filter.to_bpf();
}

Access access_of_open(uint64_t flags) {
  if ((flags & O_PATH) != 0 || (flags & O_TMPFILE) == O_TMPFILE) return Access::Probe;
  if ((flags & O_ACCMODE) == O_RDONLY && (flags & O_CREAT) == 0) return Access::Read;
  if ((flags & (O_TRUNC | O_EXCL)) != 0) return Access::Create;
  if ((flags & O_APPEND) != 0) return Access::Append;
  return Access::Modify;
}

Access access_of(const SystemCall& call, const PathSlot& slot) {
  if (slot.open_flags != PathSlot::kNone) return access_of_open(call.args.at(slot.open_flags));
  const bool keeps_link =
      slot.at_flags != PathSlot::kNone && (call.args.at(slot.at_flags) & AT_SYMLINK_NOFOLLOW) != 0;
  return keeps_link ? Access::ProbeLink : slot.access;
}

// Returns an empty string if the call names no file. Such a call fails, or concerns a file that is open
// already.
std::string path_in_slot(const SystemCall& call, const PathSlot& slot, const std::string& working_directory) {
  const int directory =
      slot.directory == PathSlot::kNone ? AT_FDCWD : static_cast<int>(call.args.at(slot.directory));
  if (slot.path == PathSlot::kNone) return ProcessFacts(call.thread).path_of(directory);
  return path_at_address(call.thread, call.args.at(slot.path), directory, working_directory);
}

std::string read_bytes(pid_t thread, uint64_t address, uint64_t size) {
  if (size > kLongestMessage) throw Error(Fault::Host, "prints very much");
  std::string bytes(size, '\0');
  if (!read_process_memory(thread, address, bytes.data(), size)) return "";
  return bytes;
}

// connect(socket, address, size). glibc tries this server whenever it looks up a user.
bool connects_to_name_cache(const SystemCall& call) {
  return read_bytes(call.thread, call.args[1], static_cast<uint32_t>(call.args[2])).find("/nscd/") !=
         std::string::npos;
}

// write(descriptor, bytes, size) and writev(descriptor, pieces, count)
compiles::Message message_of(const SystemCall& call) {
  compiles::Message message{.descriptor = static_cast<int>(call.args[0])};
  if (call.number == SCMP_SYS(write)) {
    message.text = read_bytes(call.thread, call.args[1], call.args[2]);
    return message;
  }
  std::vector<iovec> pieces(std::min<uint64_t>(call.args[2], IOV_MAX));
  read_process_memory(call.thread, call.args[1], pieces.data(), pieces.size() * sizeof(iovec));
  for (const iovec& piece : pieces) {
    message.text += read_bytes(call.thread, reinterpret_cast<uint64_t>(piece.iov_base), piece.iov_len);
  }
  return message;
}

}  // namespace

const std::string& file_call_filter() {
  static const std::string program = make_filter();
  return program;
}

std::vector<int> numbers_of_path_calls() {
  std::vector<int> numbers;
  for (const auto& [number, slots] : path_slots_by_number()) numbers.push_back(number);
  return numbers;
}

std::string absolute_path(pid_t thread, std::string_view path, int directory,
                          const std::string& working_directory) {
  // Bazel names the working directory in this way.
  if (consume_prefix(path, "/proc/self/cwd/")) directory = AT_FDCWD;
  if (path.empty() || path.starts_with('/')) return std::string(path);

  compiles::Command start{.directory = working_directory};
  if (directory != AT_FDCWD || working_directory.empty())
    start.directory = ProcessFacts(thread).path_of(directory);
  if (start.directory.empty()) throw Error(Fault::Host, "names a file that cannot be determined");
  return start.absolute(path);
}

std::string path_at_address(pid_t thread, uint64_t address, int directory,
                            const std::string& working_directory) {
  if (address == 0) return "";
  const std::optional<std::string> text = read_process_string(thread, address);
  if (!text) throw Error(Fault::Host, "names a file that cannot be determined");
  return absolute_path(thread, *text, directory, working_directory);
}

SystemCall call_of(const seccomp_notif& notification) {
  SystemCall call{.thread = static_cast<pid_t>(notification.pid), .number = notification.data.nr};
  std::ranges::copy(notification.data.args, call.args.begin());
  return call;
}

CallEffects effects_of(const SystemCall& call, const std::string& working_directory) {
  if (call.number == SCMP_SYS(write) || call.number == SCMP_SYS(writev)) return {.message = message_of(call)};
  if (call.number == SCMP_SYS(connect) && !connects_to_name_cache(call))
    return {.objection = "talks to a server"};
  if (call.number == SCMP_SYS(socket)) return {.objection = "uses the network"};
  if (call.number == SCMP_SYS(openat2) || call.number == SCMP_SYS(chroot))
    return {.objection = "reaches files in an unusual way"};

  CallEffects effects{.changes_directory = call.number == SCMP_SYS(chdir) || call.number == SCMP_SYS(fchdir)};
  const auto slots = path_slots_by_number().find(call.number);
  if (slots == path_slots_by_number().end()) return effects;
  for (const PathSlot& slot : slots->second) {
    std::string path = path_in_slot(call, slot, working_directory);
    if (!path.empty()) effects.accesses.push_back({.access = access_of(call, slot), .path = std::move(path)});
  }
  return effects;
}

}  // namespace slipway::sandbox
