// Decides for each execve of a container whether the program is a compiler.

#include "sandbox/compile/interceptor.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <future>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "sandbox/compile/process_facts.hpp"

namespace slipway::sandbox {
namespace {

using Outcome = compiles::Report::Outcome;

// A compiler or a build tool counts under whatever name a symlink gives it.
bool starts_program_to_trace(const SystemCall& call, const compiles::Widening& widening) {
  try {
    const CallEffects effects = effects_of(call, /*working_directory=*/"");
    if (effects.accesses.empty()) return false;
    const std::optional<compiles::FoundFile> program =
        ProcessFacts(call.thread).files().find(effects.accesses.front().path);
    if (!program || !program->is_regular()) return false;
    const std::string path = program->real_path();
    return compiles::has_cached_calls(compiles::tool_at(path)) ||
           (widening.jobs > 0 && compiles::is_build_tool(path));
  } catch (const std::exception&) {
    // The caller has died, or has passed a bad path, which the kernel will tell it.
    return false;
  }
}

}  // namespace

Interceptor::Interceptor(const SupervisorRequest& request, std::function<void(pid_t, int)> on_killed,
                         void (*on_failure)(const std::exception&))
    : service_(Fd(kCompileServiceFd, "the compile cache")),
      context_{.service = service_,
               .summaries = compiles::FileSummaries(request.secrets),
               .verified_share = request.verified_share,
               .takes_turns = request.takes_turns,
               .widening = request.widening,
               .on_killed = std::move(on_killed)},
      on_failure_(on_failure) {}

void Interceptor::report_unavailable(const std::string& cause) {
  service_.report({.outcome = Outcome::Unavailable, .reason = cause});
}

void Interceptor::observe(const seccomp_notif& notification) {
  const SystemCall call = call_of(notification);

  if (const std::shared_ptr<WatchedCompile> compile = context_.compiles.find(call.thread))
    return compile->note_call(call);

  const bool is_exec = call.number == SYS_execve || call.number == SYS_execveat;
  if (!is_exec || !starts_program_to_trace(call, context_.widening)) return;
  if (!kCanControlTracees) return report_unavailable("it needs an x86-64 processor");
  start_tracer(call.thread);
}

// The tracer must have attached before the execve goes on.
void Interceptor::start_tracer(pid_t thread) {
  std::promise<int> attachment;
  std::future<int> error_code = attachment.get_future();
  auto trace = [this, thread, attachment = std::move(attachment)]() mutable {
    const bool is_attached = attach_until_exec(thread);
    attachment.set_value(is_attached ? 0 : errno);
    try {
      if (is_attached) trace_compiler(context_);
    } catch (const std::exception& exception) {
      on_failure_(exception);
    }
  };
  try {
    std::thread(std::move(trace)).detach();
  } catch (const std::system_error& error) {
    return report_unavailable(os_error("start a thread", error.code().value()).what());
  }

  // A process that a debugger traces runs its compiler as it is.
  const int code = error_code.get();
  if (code == 0 || code == ESRCH || ProcessFacts(thread).is_traced()) return;
  report_unavailable(os_error("watch a compiler with ptrace", code).what());
}

}  // namespace slipway::sandbox
