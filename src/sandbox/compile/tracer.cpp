// The event loop of the thread that traces one compiler and its children.

#include "sandbox/compile/tracer.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

#include "base/error.hpp"
#include "sandbox/compile/gcc_shortcuts.hpp"
#include "sandbox/compile/process_facts.hpp"
#include "sandbox/compile/replay.hpp"
#include "sandbox/compile/spreading.hpp"
#include "sandbox/seccomp_filter.hpp"

namespace slipway::sandbox {
namespace {

using compiles::Role;

// The filter cannot be removed, and descendants inherit it. Without a tracer, the filtered calls fail with
// ENOSYS, so all those processes must be traced until they exit.
void install_file_call_filter(Puppet& puppet) {
  const std::string& program = file_call_filter();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is one of the other process
  auto* program_address = reinterpret_cast<sock_filter*>(puppet.buffer() + sizeof(sock_fprog));
  const sock_fprog header{.len = static_cast<uint16_t>(program.size() / sizeof(sock_filter)),
                          .filter = program_address};
  const uint64_t address =
      puppet.pass(std::string(reinterpret_cast<const char*>(&header), sizeof header) + program);

  // A process without privileges may install a filter only after this call.
  puppet.call(SYS_prctl, {PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0});
  const int64_t result = puppet.call(SYS_seccomp, {SECCOMP_SET_MODE_FILTER, 0, address});
  if (result != 0) throw os_error("watch a compiler's system calls", static_cast<int>(-result));
}

class Tracer {
 public:
  explicit Tracer(TracingContext& context) : context_(context) {}

  void run() {
    while (true) {
      int status = 0;
      const pid_t thread = ::waitpid(-1, &status, __WALL | __WNOTHREAD);
      if (thread < 0) return;
      try {
        if (!WIFSTOPPED(status)) throw TraceeEnded{status};
        handle_stop(thread, status);
      } catch (const TraceeEnded& ended) {
        forget(thread);
        context_.on_killed(thread, ended.wait_status);
      }
    }
  }

 private:
  void handle_stop(pid_t thread, int status) {
    const std::shared_ptr<WatchedCompile> compile = compile_of(thread);
    switch (stop_event(status)) {
      case PTRACE_EVENT_SECCOMP:
        if (const std::optional<SystemCall> call = filtered_call(thread)) {
          compile->note_call(*call);
          if (call->number == SCMP_SYS(chdir) || call->number == SCMP_SYS(fchdir))
            drop_shortcuts(thread, compile.get());
          if (const auto own = shortcuts_.find(thread); own != shortcuts_.end())
            own->second.install_at(*call);
        } else {
          compile->spoil("runs a 32-bit program");
        }
        break;
      case PTRACE_EVENT_FORK:
      case PTRACE_EVENT_VFORK:
      case PTRACE_EVENT_CLONE: drop_shortcuts(thread, compile.get()); break;
      case PTRACE_EVENT_EXEC:
        drop_shortcuts(thread, compile.get());
        if (!handle_exec(thread, compile)) return let_go(thread);
        break;
      case PTRACE_EVENT_EXIT:
        note_missing_headers(thread, compile.get());
        if (compile && compile->process() == thread)
          finish(*compile, static_cast<int>(event_message(thread)));
        return let_go(thread);
      default: break;
    }
    resume(thread, status);
  }

  void finish(WatchedCompile& compile, int wait_status) {
    compile.finish(wait_status);
    if (!compile.outer() && place_in_queue_ && WIFEXITED(wait_status)) place_in_queue_->complete();
  }

  bool lists_missing_headers(pid_t process) const {
    const auto own = shortcuts_.find(process);
    return own != shortcuts_.end() && own->second.lists_missing_headers();
  }

  // For a process that does what its list of missing headers cannot follow. Only a plug-in makes GCC do so.
  void drop_shortcuts(pid_t process, WatchedCompile* compile) {
    if (lists_missing_headers(process)) compile->spoil("reaches files in an unusual way");
    shortcuts_.erase(process);
  }

  void note_missing_headers(pid_t process, WatchedCompile* compile) {
    if (!lists_missing_headers(process)) return;
    const std::optional<std::vector<std::string>> paths = shortcuts_.at(process).missing_headers(process);
    if (!paths) return compile->spoil("names a file that cannot be determined");
    compile->note_missing_files(process, *paths);
  }

  void forget(pid_t thread) {
    context_.compiles.erase(thread);
    shortcuts_.erase(thread);
  }

  void let_go(pid_t thread) {
    forget(thread);
    detach(thread);
  }

  // A new thread or process belongs to the compile of its creator. Returns null before the first compile.
  std::shared_ptr<WatchedCompile> compile_of(pid_t thread) {
    std::shared_ptr<WatchedCompile> compile = context_.compiles.find(thread);
    if (compile || !outermost_) return compile;

    compile = context_.compiles.find(ProcessFacts(thread).creator());
    if (!compile) {
      // The creator has exited without waiting, so an inner compile may lack what this process reads.
      // A thread, though, dies with its process, and reads nothing more.
      compile = outermost_;
      if (ProcessFacts(thread).is_main_thread()) compile->spoil("leaves a process behind");
    }
    context_.compiles.set(thread, compile);
    return compile;
  }

  // Returns whether the process must still be traced. `outer` is the compile that has started the program, or
  // null.
  bool handle_exec(pid_t process, const std::shared_ptr<WatchedCompile>& outer) {
    // A thread that calls execve takes over the id of its process.
    const auto former_id = static_cast<pid_t>(event_message(process));
    if (former_id != process) forget(former_id);

    try {
      compiles::Command command = ProcessFacts(process).command();
      if (outer) outer->note_program(process, command);
      if (!outermost_) widen_if_build_tool(process, command, context_.widening, context_.service);
      if (!compiles::has_cached_calls(command.tool)) return outer != nullptr;

      if (outer && command.tool == compiles::Tool::Cc1) {
        Puppet puppet(process);
        shortcuts_.emplace(process, puppet);
        puppet.release();
        return true;
      }

      compiles::FileView files = ProcessFacts(process).files();
      compiles::expand_arguments(command, files);
      const Role role = compiles::role_of(command);
      // The outer compile's result will cover an inner whole compile, such as the "clang -cc1" that clang
      // starts.
      const bool is_covered = outer && role == Role::Whole && !outer->is_wrapper_of(command);
      if (role == Role::None || is_covered) return outer != nullptr;
      return handle_compile(process, std::move(command), std::move(files), outer);
    } catch (const std::exception& error) {
      if (outer) outer->spoil(error.what());
      if (!outer)
        context_.service.report({.outcome = compiles::Report::Outcome::Uncached, .reason = error.what()});
      return outermost_ != nullptr;
    }
  }

  bool handle_compile(pid_t process, compiles::Command command, compiles::FileView files,
                      const std::shared_ptr<WatchedCompile>& outer) {
    Puppet puppet(process);
    try {
      // In a rootless container, only the process itself learns its emulated user.
      command.uid = static_cast<uint32_t>(puppet.call(SYS_geteuid));
      auto compile = std::make_unique<compiles::Compile>(std::move(command), std::move(files),
                                                         context_.summaries, context_.service);
      if (!compile->objection().empty()) {
        run_uncached(process, puppet, std::move(compile), outer);
      } else if (serve_now_or_after_waiting(process, puppet, *compile, outer)) {
        puppet.make_exit();
        return false;
      } else {
        if (compile->command().tool == compiles::Tool::Cc1) shortcuts_.emplace(process, puppet);
        start_recording(process, puppet, std::move(compile), outer);
      }
    } catch (const std::exception&) {
      if (!outer) place_in_queue_.reset();
      puppet.release();
      throw;
    }
    puppet.release();
    return outermost_ != nullptr;
  }

  void run_uncached(pid_t process, Puppet& puppet, std::unique_ptr<compiles::Compile> compile,
                    const std::shared_ptr<WatchedCompile>& outer) {
    // A compile that uses a pipe waits for no core, since the compiler at the other end may have the last
    // core.
    const bool needs_core =
        context_.takes_turns && !outer && !compiles::uses_standard_streams(compile->command());
    if (!needs_core) return compile->report_uncached(compile->objection());

    // The compile is watched only to see its end, and so that its phases run in its turn.
    place_in_queue_.emplace(process, *compile, context_.service).await_result_or_turn({});
    compile->recording().spoil(compile->objection());
    start_recording(process, puppet, std::move(compile), outer);
  }

  // Returns false if the compiler must run.
  bool serve_now_or_after_waiting(pid_t process, Puppet& puppet, compiles::Compile& compile,
                                  const std::shared_ptr<WatchedCompile>& outer) {
    const auto serve = [&] { return serve_from_cache(process, puppet, compile, outer); };
    if (serve()) return true;
    // An inner compile runs in the turn of its outer compile.
    if (!context_.takes_turns || outer) return false;
    return place_in_queue_.emplace(process, compile, context_.service).await_result_or_turn(serve);
  }

  bool serve_from_cache(pid_t process, Puppet& puppet, compiles::Compile& compile,
                        const std::shared_ptr<WatchedCompile>& outer) {
    std::optional<compiles::Recorded> hit = compile.find();
    if (!hit) return false;
    if (should_verify(compile.command())) {
      compile.expect(std::move(*hit));
      return false;
    }

    if (!replay(puppet, *hit, compile.files())) return false;
    if (outer) outer->note_hit(process, *hit);
    compile.report_hit(*hit);
    return true;
  }

  bool should_verify(const compiles::Command& command) const {
    if (context_.verified_share <= 0 || !compiles::is_reproducible(command)) return false;
    std::random_device randomness;
    return std::bernoulli_distribution(context_.verified_share)(randomness);
  }

  void start_recording(pid_t process, Puppet& puppet, std::unique_ptr<compiles::Compile> compile,
                       const std::shared_ptr<WatchedCompile>& outer) {
    compile->note_start_of_compiler();
    auto watched = std::make_shared<WatchedCompile>(process, std::move(compile), outer);
    if (!outer) {
      trace_descendants(process);
      install_file_call_filter(puppet);
      outermost_ = watched;
    }
    context_.compiles.set(process, std::move(watched));
  }

  TracingContext& context_;
  std::shared_ptr<WatchedCompile> outermost_;   // set once the process has the filter
  std::optional<PlaceInQueue> place_in_queue_;  // of the outermost compile
  std::map<pid_t, GccShortcuts> shortcuts_;     // by process
};

}  // namespace

std::shared_ptr<WatchedCompile> CompilesByThread::find(pid_t thread) const {
  const std::lock_guard lock(mutex_);
  const auto entry = compiles_.find(thread);
  if (entry == compiles_.end()) return nullptr;
  return entry->second;
}

void CompilesByThread::set(pid_t thread, std::shared_ptr<WatchedCompile> compile) {
  const std::lock_guard lock(mutex_);
  compiles_[thread] = std::move(compile);
}

void CompilesByThread::erase(pid_t thread) {
  const std::lock_guard lock(mutex_);
  compiles_.erase(thread);
}

void trace_compiler(TracingContext& context) { Tracer(context).run(); }

}  // namespace slipway::sandbox
