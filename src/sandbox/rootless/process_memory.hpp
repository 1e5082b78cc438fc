#pragma once

// Reads and writes the memory of another process. Both functions return false unless all `size` bytes have
// been copied.

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>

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

inline bool write_process_memory(pid_t process, uint64_t address, const void* data, size_t size) {
  const iovec local{.iov_base = const_cast<void*>(data), .iov_len = size};
  const iovec remote = remote_range(address, size);
  return ::process_vm_writev(process, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

}  // namespace slipway::sandbox
