#pragma once

// Lets GCC's search for headers skip the tracer. Most calls of that search fail, and each would stop GCC.
//
// A seccomp filter cannot see a call's result. So two functions of the C library are redirected, in the
// compiler's memory, to a few instructions each. Those instructions first call readlink with a mark that the
// filter lets pass. They go on to the usual call only if the tracer has something to learn from that call.
//
// - readlink: GCC calls realpath() for each place where a system header might be, and realpath() calls
//   readlink for each component of the path. A call that finds no symlink adds nothing to the record, which
//   has the real path of each file that is opened.
// - open: GCC tries each include directory in turn. The path of a missing header is appended to a list in the
//   compiler's memory, and the tracer reads the list when the compiler exits.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/compile/tracee.hpp"

namespace slipway::sandbox {

// The mark is a bit of readlink's third argument. That argument is an int, so the kernel ignores this bit.
constexpr uint64_t kUntracedReadlinkMark = uint64_t{1} << 62;

// The shortcuts of one process of cc1 or cc1plus.
class GccShortcuts {
 public:
  // Maps the memory that the shortcuts need.
  explicit GccShortcuts(Puppet& puppet);

  // Installs the shortcut for the function that makes this call, if there is one. The process is stopped at
  // the call. If the code around the call is not as expected, every such call goes on stopping the process.
  void install_at(const SystemCall& call);

  // Whether missing headers go to the list. The list is complete only if the process stays as it is: with one
  // thread, no child, the same program and the same working directory.
  bool lists_missing_headers() const { return has_open_shortcut_; }
  // Returns the paths as the compiler gave them, or nullopt if the list is unreadable.
  std::optional<std::vector<std::string>> missing_headers(pid_t process) const;

 private:
  uint64_t code_page_ = 0;  // 0 if the memory could not be mapped
  uint64_t list_ = 0;       // likewise
  bool has_tried_readlink_ = false;
  bool has_tried_open_ = false;
  bool has_open_shortcut_ = false;
};

}  // namespace slipway::sandbox
