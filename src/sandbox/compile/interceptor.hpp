#pragma once

// Notices when a process of a container is about to execute a compiler, and starts a tracer (tracer.hpp) for
// that process. Runs in the supervisor, the helper process that started the container.
//
// A seccomp filter makes each execve of the container wait for the supervisor. A process can have only one
// such filter. In a rootless container, that filter is the one that emulates users, and it also catches some
// of a compiler's file system calls before the tracer can. So the emulation shows each call to the
// Interceptor.

#include <linux/seccomp.h>

#include "base/fd.hpp"
#include "sandbox/compile/service_channel.hpp"
#include "sandbox/compile/tracer.hpp"
#include "sandbox/supervisor/protocol.hpp"

namespace slipway::sandbox {

// Must live until the supervisor exits. Thread-safe.
class Interceptor {
 public:
  // `on_killed` is TracingContext::on_killed. `on_failure` must end the container.
  Interceptor(const SupervisorRequest& request, std::function<void(pid_t, int)> on_killed,
              void (*on_failure)(const std::exception&));

  // Call while the caller waits for the reply to `notification`.
  void observe(const seccomp_notif& notification);
  // Tells the build that this host does not let compiles be watched.
  void report_unavailable(const std::string& cause);

 private:
  void start_tracer(pid_t thread);

  ServiceClient service_;
  TracingContext context_;
  void (*on_failure_)(const std::exception&);
};

}  // namespace slipway::sandbox
