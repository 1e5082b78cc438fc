// Reads the state and the memory of processes from /proc, and works out from which "root" each process
// descends. A root is a child of this process that has been registered with add_root().
//
// /proc/PID/stat is a single line: "PID (NAME) STATE PPID ...". NAME may contain spaces and parentheses, so
// the fields are counted from the last ") ". /proc/PID/statm is a line of sizes, in pages.

#include "sandbox/memory/process_table.hpp"

#include <fcntl.h>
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
constexpr size_t kStatUserTicks = 14;
constexpr size_t kStatSystemTicks = 15;
// The fields above lie within this many characters after the name. The later fields need not be split.
constexpr size_t kStatPrefixLength = 200;

constexpr uint64_t kFlagForkWithoutExec = 0x40;  // the kernel's PF_FORKNOEXEC

// The fields of /proc/PID/statm, counted from 0.
constexpr size_t kStatmResident = 1;
constexpr size_t kStatmFileBacked = 2;

constexpr pid_t kInitPid = 1;

uint64_t number_or_zero(const std::string& text) { return parse_number<uint64_t>(text).value_or(0); }

}  // namespace

std::optional<ProcessStatus> ProcessStatus::read(pid_t pid) {
  const fs::path directory = "/proc/" + std::to_string(pid);
  const std::string stat = read_kernel_file(directory / "stat");
  if (stat.empty()) return std::nullopt;
  return parse(stat, read_kernel_file(directory / "statm"));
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

  const auto field = [&](size_t number) { return number_or_zero(fields[number - kStatState]); };
  const uint64_t resident_pages = number_or_zero(page_counts[kStatmResident]);
  const uint64_t file_backed_pages = number_or_zero(page_counts[kStatmFileBacked]);
  return ProcessStatus{
      .program = std::string(stat.substr(name_start, name_end - name_start)),
      .state = fields.front()[0],
      .parent = static_cast<pid_t>(field(kStatParent)),
      .is_fork_without_exec = (field(kStatFlags) & kFlagForkWithoutExec) != 0,
      .cpu_ticks = field(kStatUserTicks) + field(kStatSystemTicks),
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
