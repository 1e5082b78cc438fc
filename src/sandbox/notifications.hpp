#pragma once

// Helpers for a seccomp filter that makes system calls wait for the supervisor. See seccomp_unotify(2).

#include <linux/seccomp.h>

#include <functional>
#include <optional>

#include "base/fd.hpp"
#include "sandbox/seccomp_filter.hpp"

namespace slipway::sandbox {

// Sees each intercepted call before the call is handled.
using CallObserver = std::function<void(const seccomp_notif&)>;

// Installs the filter for the calling process and its future descendants, and returns the filter's listener.
// Returns a closed Fd on failure, and leaves the reason in errno.
Fd load_with_listener(const SeccompFilter& filter);

// Makes a caller and its handler wake each other on the same core, which is faster, if the kernel can.
void wake_on_same_core(const Fd& listener);

// Waits for the next call. Returns nullopt once the kernel reports that no process uses the filter.
std::optional<seccomp_notif> receive_call(const Fd& listener);
// Answers a call. Does nothing if a signal has interrupted the caller, which then needs no answer.
void send_response(const Fd& listener, const seccomp_notif_resp& response);

// For a waiting call of rt_sigaction: adds SA_RESTART to the handler that the call is about to install.
//
// A signal interrupts a call that is waiting for the supervisor. A shell does not expect stat() or execve()
// to fail with EINTR just because a child has exited.
// Calls that wait for a signal are unaffected, because the kernel never restarts those calls.
void add_restart_flag(const Fd& listener, const seccomp_notif& call);

}  // namespace slipway::sandbox
