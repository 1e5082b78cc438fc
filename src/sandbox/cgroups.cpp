#include "sandbox/cgroups.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/text.hpp"

namespace slipway::sandbox {

std::string read_kernel_file(const fs::path& file) {
  const Fd open(::open(file.c_str(), O_RDONLY | O_CLOEXEC), "");
  std::array<char, 8192> buffer;
  const ssize_t size = open ? ::read(open.get(), buffer.data(), buffer.size()) : 0;
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::optional<uint64_t> number_in(const fs::path& file, size_t nth) {
  const std::vector<std::string> words = split(trim(read_kernel_file(file)), ' ');
  return nth < words.size() ? parse_number<uint64_t>(words[nth]) : std::nullopt;
}

std::optional<uint64_t> number_named(const fs::path& file, const std::string& name) {
  const std::string text = "\n" + read_kernel_file(file);
  const size_t at = text.find("\n" + name + " ");
  if (at == std::string::npos) return std::nullopt;
  const std::string line = cut(std::string_view(text).substr(at + name.size() + 2), '\n').before;
  return parse_number<uint64_t>(cut(trim(line), ' ').before);
}

std::vector<fs::path> Cgroup::ancestry() const {
  std::vector<fs::path> directories{directory};
  while (directories.back() != top) directories.push_back(directories.back().parent_path());
  return directories;
}

std::vector<Cgroup> own_cgroups() {
  const fs::path root = "/sys/fs/cgroup";
  const bool is_version_2 = ::access((root / "cgroup.controllers").c_str(), F_OK) == 0;
  std::vector<Cgroup> cgroups;
  for (const std::string& line : split(read_kernel_file("/proc/self/cgroup"), '\n')) {
    const auto [controllers, path] = cut(cut(line, ':').after.value_or(""), ':');
    const bool matters = is_version_2
                             ? controllers.empty()
                             : controllers == "memory" || controllers.find("cpu") != std::string::npos;
    if (!path || !matters) continue;
    const fs::path top = is_version_2 ? root : root / controllers;
    const bool is_below =
        path->size() > 1 && !path->starts_with("/..") && ::access((top.string() + *path).c_str(), X_OK) == 0;
    if (::access(top.c_str(), X_OK) == 0)
      cgroups.push_back({top, is_below ? fs::path(top.string() + *path) : top});
  }
  return cgroups;
}

}  // namespace slipway::sandbox
