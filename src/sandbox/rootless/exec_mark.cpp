// Reads the random bytes that the kernel gave a process at its last exec. /proc/PID/auxv has their address.

#include "sandbox/rootless/exec_mark.hpp"

#include <elf.h>

#include <cstring>
#include <string>

#include "sandbox/kernel_files.hpp"
#include "sandbox/process_memory.hpp"

namespace slipway::sandbox {

std::optional<ExecMark> ExecMark::of(pid_t process) {
  const std::string entries = read_kernel_file("/proc/" + std::to_string(process) + "/auxv");
  Elf64_auxv_t entry{};
  for (size_t offset = 0; offset + sizeof entry <= entries.size(); offset += sizeof entry) {
    std::memcpy(&entry, entries.data() + offset, sizeof entry);
    if (entry.a_type != AT_RANDOM) continue;

    ExecMark mark;
    mark.address_ = entry.a_un.a_val;
    if (read_process_memory(process, mark.address_, mark.bytes_.data(), mark.bytes_.size())) return mark;
  }
  return std::nullopt;
}

bool ExecMark::is_in(pid_t process) const {
  Bytes current{};
  return read_process_memory(process, address_, current.data(), current.size()) && current == bytes_;
}

}  // namespace slipway::sandbox
