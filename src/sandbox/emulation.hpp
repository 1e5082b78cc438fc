// A container with many users, for somebody who has a single id.
//
// To the kernel, all its processes and files are root's in a user namespace. A seccomp filter stops each
// system call that asks about or changes an owner, and the supervisor answers it: for files from their marks
// (base/owners.hpp), for processes from a list of identities. That holds for static programs too.
//
// This is no barrier. A process that believes itself another user is refused what programs are known to test
// for, but keeps root's rights in the container.
#pragma once

#include "sandbox/caller.hpp"
#include "sandbox/launch.hpp"

namespace slipway::sandbox {

struct Interception {
  const char* call;  // one that this processor lacks is passed over
  std::function<Answer(const Caller&)> answer;
  struct Condition {
    unsigned argument;
    uint64_t mask;
    uint64_t value;
  };
  std::vector<Condition> when;  // any one of them; none is always
};

std::vector<Interception> identity_calls();
// Reading is checked only in a container that starts as another user, since that costs every `open`.
std::vector<Interception> file_calls(const User& first);

// In the command's process. Returns the descriptor on which its calls arrive from now on.
Fd intercept_calls(const Launch& launch);
// In the supervisor. Threads answer until it exits. `command` has entered its root.
void answer_calls(const Launch& launch, Fd listener, pid_t command);

}  // namespace slipway::sandbox
