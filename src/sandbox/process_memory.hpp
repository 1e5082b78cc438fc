#pragma once

// Reads and writes the memory of another process. A function with a `size` returns false unless all those
// bytes have been copied.

#include <sys/types.h>
#include <sys/uio.h>

#include <array>
#include <climits>
#include <cstdint>
#include <optional>
#include <string>

namespace slipway::sandbox {

// Describes a range of the other process's memory. The pointer is never dereferenced in this process.
inline iovec remote_range(uint64_t address, size_t size) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {.iov_base = reinterpret_cast<void*>(address), .iov_len = size};
}

inline bool read_process_memory(pid_t process, uint64_t address, void* data, size_t size) {
  const iovec local{.iov_base = data, .iov_len = size};
  const iovec remote = remote_range(address, size);
  return ::process_vm_readv(process, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

// Reads a null-terminated string. Returns nullopt if the string is unreadable, or too long for a path.
inline std::optional<std::string> read_process_string(pid_t process, uint64_t address) {
  // The string is read in aligned chunks whose size divides the page size. Thus no read crosses into the
  // next page, which may be unmapped.
  constexpr size_t kChunkSize = 512;
  std::array<char, kChunkSize> buffer;
  std::string text;
  while (text.size() < PATH_MAX) {
    const uint64_t chunk_address = address + text.size();
    const size_t size = kChunkSize - chunk_address % kChunkSize;
    if (!read_process_memory(process, chunk_address, buffer.data(), size)) break;

    const std::string_view chunk(buffer.data(), size);
    const size_t terminator = chunk.find('\0');
    text += chunk.substr(0, terminator);
    if (terminator != std::string_view::npos) return text;
  }
  return std::nullopt;
}

inline bool write_process_memory(pid_t process, uint64_t address, const void* data, size_t size) {
  const iovec local{.iov_base = const_cast<void*>(data), .iov_len = size};
  const iovec remote = remote_range(address, size);
  return ::process_vm_writev(process, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

}  // namespace slipway::sandbox
