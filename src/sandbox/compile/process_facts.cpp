// Reads a process's command, descriptors and processor time from /proc.

#include "sandbox/compile/process_facts.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/kernel_files.hpp"
#include "sandbox/memory/process_table.hpp"

namespace slipway::sandbox {
namespace {

std::string target_of(const std::string& link) {
  std::error_code ignored;
  return fs::read_symlink(link, ignored);
}

// These files go into keys and records, so a failure to read them must not pass for an empty file.
std::vector<std::string> null_terminated_texts(const std::string& file) {
  std::vector<std::string> texts = split(read_file(file), '\0');
  if (!texts.empty()) texts.pop_back();
  return texts;
}

}  // namespace

compiles::FileView ProcessFacts::files() const {
  return compiles::FileView(Fd::open(directory_ + "root", O_PATH | O_DIRECTORY));
}

// The two roots differ only after a chroot inside the container.
std::string ProcessFacts::inside_root(const std::string& host_path) const {
  if (!host_path.starts_with('/')) return "";
  const std::string root = target_of(directory_ + "root");
  if (root == "/") return host_path;
  if (host_path == root) return "/";
  if (!host_path.starts_with(root + "/")) return "";
  return host_path.substr(root.size());
}

std::string ProcessFacts::follow_link(const std::string& name) const {
  return inside_root(target_of(directory_ + name));
}

std::string ProcessFacts::path_of(int descriptor) const {
  return follow_link(descriptor == AT_FDCWD ? "cwd" : "fd/" + std::to_string(descriptor));
}

std::string ProcessFacts::program() const { return follow_link("exe"); }

std::vector<std::string> ProcessFacts::mapped_files() const {
  std::set<std::string> host_paths;
  for (const std::string& line : split(read_file(directory_ + "maps"), '\n')) {
    const size_t path_start = line.find('/');
    if (path_start != std::string::npos) host_paths.insert(line.substr(path_start));
  }
  std::vector<std::string> paths;
  for (const std::string& path : host_paths) paths.push_back(inside_root(path));
  return paths;
}

compiles::Command ProcessFacts::command() const {
  const std::string path = program();
  return {.tool = compiles::tool_at(path),
          .program = path,
          .args = null_terminated_texts(directory_ + "cmdline"),
          .env = null_terminated_texts(directory_ + "environ"),
          .directory = path_of(AT_FDCWD),
          .has_terminal = path_of(STDERR_FILENO).starts_with("/dev/pts/")};
}

std::optional<std::pair<dev_t, ino_t>> ProcessFacts::identity_of(int descriptor) const {
  struct stat status {};
  if (::stat((directory_ + "fd/" + std::to_string(descriptor)).c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

pid_t ProcessFacts::creator() const {
  const std::string status = read_kernel_file(directory_ + "status");
  const auto process = static_cast<pid_t>(number_after_key(status, "Tgid:").value_or(0));
  if (process != thread_) return process;
  return static_cast<pid_t>(number_after_key(status, "PPid:").value_or(0));
}

bool ProcessFacts::is_main_thread() const {
  return number_for_key(directory_ + "status", "Tgid:") == static_cast<uint64_t>(thread_);
}

bool ProcessFacts::is_traced() const {
  return number_for_key(directory_ + "status", "TracerPid:").value_or(0) != 0;
}

double ProcessFacts::processor_seconds() const {
  const ProcessStatus status = ProcessStatus::read(thread_).value_or(ProcessStatus());
  const uint64_t ticks = status.cpu_ticks + status.children_cpu_ticks;
  // The kernel rounds down to clock ticks, so a short compile would seem to have taken no time.
  return static_cast<double>(std::max<uint64_t>(ticks, 1)) / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

}  // namespace slipway::sandbox
