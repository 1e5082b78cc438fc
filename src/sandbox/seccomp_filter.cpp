// Exports a seccomp filter as a BPF program.

#include "sandbox/seccomp_filter.hpp"

#include <sys/mman.h>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace slipway::sandbox {

// libseccomp can export a program only to a file.
std::string SeccompFilter::to_bpf() const {
  const Fd file(::memfd_create("filter", MFD_CLOEXEC), "a filter");
  const int result = failure_ != 0 ? failure_ : seccomp_export_bpf(context_.get(), file.get());
  if (result != 0) throw os_error("make a filter for a container's system calls", -result);

  std::string program(file.status().st_size, '\0');
  file.read_at(program, 0);
  return program;
}

}  // namespace slipway::sandbox
