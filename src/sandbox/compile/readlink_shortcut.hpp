#pragma once

// Lets GCC's failing readlink calls skip the tracer. They are three quarters of GCC's ptrace stops.
//
// GCC calls realpath() for each place where a system header might be, and realpath() calls readlink for each
// component of the path. Nearly all those calls find no symlink, and such a call adds nothing to the record,
// which has the real path of each file that is opened. But a seccomp filter cannot see a call's result.
//
// So the C library's readlink is redirected, in the compiler's memory, to a few instructions. Those
// instructions make the call with a mark that the filter lets pass. If the call finds a symlink, they repeat
// the call without the mark, so that the tracer sees it.

#include <sys/types.h>

#include <cstdint>

#include "sandbox/compile/tracee.hpp"

namespace slipway::sandbox {

// The mark is a bit of readlink's third argument. That argument is an int, so the kernel ignores this bit.
constexpr uint64_t kUntracedReadlinkMark = uint64_t{1} << 62;

// Returns the address of a new executable page in the process, or 0.
uint64_t reserve_page_for_shortcut(Puppet& puppet);

// `process` has one thread, which is stopped at a call of readlink.
// Does nothing if the code around the call is not as expected. Every readlink then stops the process.
void install_readlink_shortcut(pid_t process, uint64_t page);

}  // namespace slipway::sandbox
