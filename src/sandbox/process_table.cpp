#include "sandbox/process_table.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/cgroups.hpp"

namespace slipway::sandbox {

std::optional<ProcessStatus> ProcessStatus::of(pid_t pid) {
  const fs::path directory = "/proc/" + std::to_string(pid);
  const std::string text = read_kernel_file(directory / "stat");
  const size_t open = text.find('(');
  const size_t close = text.rfind(") ");
  if (close == std::string::npos) return std::nullopt;
  // proc(5) numbers the fields from 1, and the state is the third.
  const std::vector<std::string> fields = split(std::string_view(text).substr(close + 2, 200), ' ');
  const auto field = [&](size_t number) { return parse_number<uint64_t>(fields.at(number - 3)).value_or(0); };
  const std::vector<std::string> pages = split(read_kernel_file(directory / "statm"), ' ');
  if (fields.size() < 13 || pages.size() < 3) return std::nullopt;
  const uint64_t resident = parse_number<uint64_t>(pages[1]).value_or(0);
  const uint64_t shared = parse_number<uint64_t>(pages[2]).value_or(0);
  constexpr uint64_t kForkedFlag = 0x40;
  return ProcessStatus{text.substr(open + 1, close - open - 1),
                       fields[0][0],
                       static_cast<pid_t>(field(4)),
                       (field(9) & kForkedFlag) != 0,
                       field(14) + field(15),
                       (resident - std::min(resident, shared)) * ::sysconf(_SC_PAGESIZE)};
}

std::optional<pid_t> ProcessTable::root_of(pid_t pid) {
  std::vector<pid_t> line;
  for (; pid > 1 && !roots_.contains(pid);) {
    const std::optional<ProcessStatus> status = ProcessStatus::of(pid);
    if (!status) return std::nullopt;  // the next look finds its children under their new parent
    line.push_back(std::exchange(pid, status->parent));
  }
  const pid_t root = pid > 1 ? roots_[pid] : 0;
  // A child of ours may be a root that is about to be added.
  if (root == 0 && pid == ::getpid()) return std::nullopt;
  for (const pid_t one : line) roots_[one] = root;
  return root;
}

std::map<pid_t, pid_t> ProcessTable::descendants() {
  roots_[::getpid()] = 0;
  std::map<pid_t, pid_t> found;
  std::map<pid_t, pid_t> alive;
  for (const std::string& name : list_directory(Fd::open("/proc", O_RDONLY | O_DIRECTORY))) {
    const std::optional<pid_t> pid = parse_number<pid_t>(name);
    const std::optional<pid_t> root = pid ? root_of(*pid) : std::nullopt;
    if (root) alive[*pid] = *root;
    if (root && *root != 0 && *root != *pid) found[*pid] = *root;
  }
  roots_ = std::move(alive);
  return found;
}

}  // namespace slipway::sandbox
