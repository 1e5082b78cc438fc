// Turns system calls into reads, and notices the calls after which a list of paths can no longer be trusted.

#include "sandbox/reads/read_tracker.hpp"

#include <elf.h>
#include <fcntl.h>
#include <re2/re2.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <set>

#include "base/error.hpp"
#include "sandbox/compile/file_calls.hpp"
#include "sandbox/compile/process_facts.hpp"

namespace slipway::sandbox {
namespace {

// The kernel follows at most this many "#!" lines, and then one ELF interpreter.
constexpr int kMostInterpreters = 6;
// The kernel reads no more of a script's first line.
constexpr size_t kLongestShebang = 256;

// A call's name is left out if this architecture, or this libseccomp, lacks the call.
std::set<int> numbers_of_calls(std::initializer_list<const char*> names) {
  std::set<int> numbers;
  for (const char* name : names) {
    const int number = seccomp_syscall_resolve_name(name);
    if (number >= 0) numbers.insert(number);
  }
  return numbers;
}

// compile/file_calls.hpp decodes the calls that compilers make. These are the other calls that name a file.
struct OtherFileCalls {
  std::set<int> path_first = numbers_of_calls({"chmod", "chown", "lchown", "utime", "utimes", "mknod",
                                               "statfs", "getxattr", "lgetxattr", "listxattr", "llistxattr",
                                               "setxattr", "lsetxattr", "removexattr", "lremovexattr"});
  std::set<int> directory_and_path = numbers_of_calls(
      {"fchmodat", "fchmodat2", "fchownat", "futimesat", "utimensat", "mknodat", "name_to_handle_at"});
  // After such a call, a path may lead to another file than it does in the files that the command started on.
  // io_uring opens files with no further system call.
  std::set<int> untrackable =
      numbers_of_calls({"symlink", "symlinkat", "chroot", "pivot_root", "mount", "move_mount", "open_tree",
                        "io_uring_setup", "inotify_add_watch"});
  // compile/file_calls.hpp finds the paths of these calls. A hard link can put a symlink in a new place.
  std::set<int> linking = numbers_of_calls({"link", "linkat"});
};

const OtherFileCalls& other_file_calls() {
  static const OtherFileCalls calls;
  return calls;
}

Error untrackable_error() { return {Fault::Host, "reaches files in a way that cannot be tracked"}; }

template <typename Header>
Header read_header(const Fd& file, uint64_t offset) {
  Header header{};
  file.read_at({reinterpret_cast<char*>(&header), sizeof header}, offset);
  return header;
}

std::string read_text(const Fd& file, uint64_t offset, size_t size) {
  std::string text(size, '\0');
  text.resize(file.read_at(text, offset));
  return text;
}

// The program that the kernel starts for a script, or the dynamic loader of an ELF file. May be empty.
std::string interpreter_of(const Fd& file) {
  static const RE2 kShebang(R"(^#![ \t]*([^ \t\n]+))", RE2::Latin1);
  const std::string start = read_text(file, 0, kLongestShebang);
  std::string interpreter;
  if (RE2::PartialMatch(start, kShebang, &interpreter) || !start.starts_with(ELFMAG)) return interpreter;

  // The filter does not see the calls of a 32-bit program.
  const auto header = read_header<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) throw untrackable_error();
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = read_header<Elf64_Phdr>(file, header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_INTERP) continue;
    interpreter = read_text(file, segment.p_offset, std::min<uint64_t>(segment.p_filesz, PATH_MAX));
    return interpreter.substr(0, interpreter.find('\0'));
  }
  return "";
}

}  // namespace

void add_read_tracking_rules(SeccompFilter& filter) {
  for (const int number : numbers_of_path_calls()) filter.add_rule(SCMP_ACT_NOTIFY, number);
  const OtherFileCalls& calls = other_file_calls();
  for (const std::set<int>* numbers : {&calls.path_first, &calls.directory_and_path, &calls.untrackable}) {
    for (const int number : *numbers) filter.add_rule(SCMP_ACT_NOTIFY, number);
  }
  // ENOSYS makes programs use openat.
  filter.add_rule(SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(openat2));
}

void ReadTracker::observe(const seccomp_notif& notification) {
  const std::lock_guard lock(mutex_);
  if (is_incomplete_) return;
  try {
    add_call(call_of(notification));
  } catch (const std::exception&) {
    is_incomplete_ = true;
  }
}

Reads ReadTracker::reads() const {
  const std::lock_guard lock(mutex_);
  if (is_incomplete_) return {};
  return reads_;
}

void ReadTracker::add_call(const SystemCall& call) {
  const OtherFileCalls& other = other_file_calls();
  if (other.untrackable.contains(call.number)) throw untrackable_error();
  if (other.path_first.contains(call.number))
    return add_path(path_at_address(call.thread, call.args[0], AT_FDCWD, /*working_directory=*/""),
                    ReadDepth::File);
  if (other.directory_and_path.contains(call.number)) {
    const auto directory = static_cast<int>(call.args[0]);
    return add_path(path_at_address(call.thread, call.args[1], directory, /*working_directory=*/""),
                    ReadDepth::File);
  }

  // A rename first removes one path, and then replaces another path.
  const std::vector<PathAccess> accesses = effects_of(call, /*working_directory=*/"").accesses;
  const bool removes = !accesses.empty() && accesses.front().access == compiles::Access::Remove;
  const bool links = other.linking.contains(call.number);
  for (const auto& [access, path] : accesses) {
    ReadDepth depth = ReadDepth::File;
    if (access == compiles::Access::List) depth = ReadDepth::Listing;
    if (removes || links) depth = ReadDepth::Subtree;
    add_path(path, depth);
    if (call.number == SCMP_SYS(execve) || call.number == SCMP_SYS(execveat))
      add_interpreters(call.thread, path);
  }
}

void ReadTracker::add_path(const std::string& path, ReadDepth depth) {
  if (path.empty()) return;
  static const RE2 kBehindMagicLink(R"(^/+(proc/.*/(root|cwd)|(proc/.*|dev)/+fd/+\d+)/)", RE2::Latin1);
  const auto [entry, is_new] = reads_.emplace(path, depth);
  entry->second = std::max(entry->second, depth);
  if (is_new && RE2::PartialMatch(path, kBehindMagicLink)) throw untrackable_error();
}

// The kernel opens a program's interpreters itself.
void ReadTracker::add_interpreters(pid_t thread, std::string program) {
  const compiles::FileView files = ProcessFacts(thread).files();
  for (int i = 0; i < kMostInterpreters && !program.empty(); ++i) {
    const std::optional<compiles::FoundFile> file = files.find(program);
    if (!file || !file->has_content()) return;
    const std::string interpreter = interpreter_of(Fd::open(file->handle.path(), O_RDONLY));
    program = absolute_path(thread, interpreter, AT_FDCWD, /*working_directory=*/"");
    add_path(program, ReadDepth::File);
  }
}

}  // namespace slipway::sandbox
