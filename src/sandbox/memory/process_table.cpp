// Reads the state and the memory of processes from /proc, and works out from which "root" each process
// descends. A root is a child of this process that has been registered with add_root().
//
// /proc/PID/stat is a single line: "PID (NAME) STATE PPID ...". NAME may contain spaces and parentheses, so
// the fields are counted from the last ") ". /proc/PID/statm is a line of sizes, in pages.

#include "sandbox/memory/process_table.hpp"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <utility>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/kernel_files.hpp"
#include "sandbox/memory/arithmetic.hpp"

namespace slipway::sandbox {
namespace {

// The fields of /proc/PID/stat, with the numbers that proc(5) gives them.
constexpr size_t kStatState = 3;  // the first field after the name
constexpr size_t kStatParent = 4;
constexpr size_t kStatFlags = 9;
constexpr size_t kStatMinorFaults = 10;
constexpr size_t kStatMajorFaults = 12;
constexpr size_t kStatUserTicks = 14;
constexpr size_t kStatSystemTicks = 15;
constexpr size_t kStatChildrenUserTicks = 16;
constexpr size_t kStatChildrenSystemTicks = 17;
constexpr size_t kStatThreads = 20;
constexpr size_t kStatStartTicks = 22;
constexpr size_t kStatStackStart = 28;
// The fields above lie within this many characters after the name. The later fields need not be split.
constexpr size_t kStatPrefixLength = 300;

constexpr uint64_t kFlagForkWithoutExec = 0x40;  // the kernel's PF_FORKNOEXEC

// The fields of /proc/PID/statm, counted from 0.
constexpr size_t kStatmResident = 1;
constexpr size_t kStatmFileBacked = 2;

constexpr pid_t kInitPid = 1;

uint64_t number_or_zero(const std::string& text) { return parse_number<uint64_t>(text).value_or(0); }

bool machine_has_swap() {
  struct sysinfo machine {};
  return ::sysinfo(&machine) == 0 && machine.totalswap > 0;
}

// `directory` is that of a process, or of a thread. Both describe the whole process.
std::optional<ProcessStatus> read_status_in(const fs::path& directory) {
  const std::string stat = read_kernel_file(directory / "stat");
  if (stat.empty()) return std::nullopt;

  std::optional<ProcessStatus> status = ProcessStatus::parse(stat, read_kernel_file(directory / "statm"));
  if (!status || !machine_has_swap()) return status;

  // Both sizes come from one read, so that a page on its way to swap is counted once.
  const std::string details = read_kernel_file(directory / "status");
  status->memory = bytes_after_key(details, "RssAnon:") + bytes_after_key(details, "VmSwap:");
  return status;
}

}  // namespace

fs::path process_directory(pid_t pid) { return "/proc/" + std::to_string(pid); }

std::optional<ProcessStatus> ProcessStatus::read(pid_t pid) {
  std::optional<ProcessStatus> status = read_status_in(process_directory(pid));
  const bool has_lost_main_thread = status && status->state == 'Z' && status->thread_count > 1;
  if (!has_lost_main_thread) return status;

  // Such a process looks like a zombie without memory, although its other threads go on.
  for (const std::string& thread : list_directory_if_exists(process_directory(pid) / "task")) {
    std::optional<ProcessStatus> thread_status = read_status_in("/proc/" + thread);
    if (!thread_status || thread_status->memory == 0) continue;
    // A thread has its own start time, which would make the process pass for a new process.
    thread_status->start_ticks = status->start_ticks;
    return thread_status;
  }
  return status;
}

std::optional<ProcessStatus> ProcessStatus::parse(std::string_view stat, std::string_view statm) {
  constexpr std::string_view kAfterName = ") ";
  const size_t name_start = stat.find('(') + 1;
  const size_t name_end = stat.rfind(kAfterName);
  if (name_end == std::string_view::npos) return std::nullopt;

  const std::vector<std::string> fields =
      split(stat.substr(name_end + kAfterName.size(), kStatPrefixLength), ' ');
  const std::vector<std::string> page_counts = split(statm, ' ');
  const bool is_complete =
      fields.size() > kStatSystemTicks - kStatState && page_counts.size() > kStatmFileBacked;
  if (!is_complete) return std::nullopt;

  const auto field = [&](size_t number) -> uint64_t {
    if (number - kStatState >= fields.size()) return 0;
    return number_or_zero(fields[number - kStatState]);
  };
  const uint64_t resident_pages = number_or_zero(page_counts[kStatmResident]);
  const uint64_t file_backed_pages = number_or_zero(page_counts[kStatmFileBacked]);
  return ProcessStatus{
      .program = std::string(stat.substr(name_start, name_end - name_start)),
      .state = fields.front()[0],
      .parent = static_cast<pid_t>(field(kStatParent)),
      .is_fork_without_exec = (field(kStatFlags) & kFlagForkWithoutExec) != 0,
      .stack_start = field(kStatStackStart),
      .thread_count = field(kStatThreads),
      .start_ticks = field(kStatStartTicks),
      .cpu_ticks = field(kStatUserTicks) + field(kStatSystemTicks),
      .children_cpu_ticks = field(kStatChildrenUserTicks) + field(kStatChildrenSystemTicks),
      .page_faults = field(kStatMinorFaults) + field(kStatMajorFaults),
      .memory = subtract_or_zero(resident_pages, file_backed_pages) * ::sysconf(_SC_PAGESIZE)};
}

std::optional<pid_t> ProcessTable::find_root(pid_t pid) {
  // Walk up to init, or to the first ancestor whose root is known.
  std::vector<pid_t> visited;
  pid_t ancestor = pid;
  while (ancestor > kInitPid && !root_by_pid_.contains(ancestor)) {
    const std::optional<ProcessStatus> status = ProcessStatus::read(ancestor);
    // The ancestor has just exited. The next scan finds its children under their new parent.
    if (!status) return std::nullopt;
    visited.push_back(ancestor);
    ancestor = status->parent;
  }

  const pid_t root = ancestor > kInitPid ? root_by_pid_[ancestor] : kNoRoot;
  // A child of this process may be a root for which add_root() is about to be called.
  if (root == kNoRoot && ancestor == ::getpid()) return std::nullopt;

  for (const pid_t process : visited) root_by_pid_[process] = root;
  return root;
}

std::map<pid_t, pid_t> ProcessTable::scan_descendants() {
  root_by_pid_[::getpid()] = kNoRoot;

  std::map<pid_t, pid_t> descendants;
  std::map<pid_t, pid_t> live_processes;
  for (const std::string& name : list_directory(Fd::open("/proc", O_RDONLY | O_DIRECTORY))) {
    const std::optional<pid_t> pid = parse_number<pid_t>(name);
    if (!pid) continue;
    const std::optional<pid_t> root = find_root(*pid);
    if (!root) continue;

    live_processes[*pid] = *root;
    if (*root != kNoRoot && *root != *pid) descendants[*pid] = *root;
  }

  // Forget the processes that have exited, because the kernel will reuse their ids.
  root_by_pid_ = std::move(live_processes);
  return descendants;
}

}  // namespace slipway::sandbox
