// Emulates several users in a rootless container. Builds the seccomp filter that intercepts the relevant
// system calls, and dispatches each call to its handler. The handlers run in the supervisor, the helper
// process that started the container.

#include "sandbox/rootless/emulation.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "sandbox/notifications.hpp"
#include "sandbox/reads/read_tracker.hpp"
#include "sandbox/rootless/handlers.hpp"
#include "sandbox/rootless/identity_table.hpp"
#include "sandbox/seccomp_filter.hpp"

namespace slipway::sandbox {
namespace {

// More threads can handle more calls at once, but the kernel wakes every waiting thread for each call.
constexpr unsigned kCoresPerHandlerThread = 8;

using HandlersByNumber = std::map<int, SyscallHandler>;

HandlersByNumber handlers_for(const SupervisorRequest& request) {
  const std::vector<SyscallHandlers> lists{identity_handlers(),
                                           stat_handlers(),
                                           attribute_handlers(),
                                           permission_handlers(),
                                           creation_handlers(request.user),
                                           xattr_handlers(),
                                           workaround_handlers()};

  HandlersByNumber handlers;
  for (const SyscallHandlers& list : lists) {
    for (const SyscallHandler& handler : list) {
      // A host program that runs as emulated root, outside any image, should find that mknod fails. The
      // program then bind-mounts the real devices.
      if (request.runs_on_host_files() && std::string_view(handler.name).starts_with("mknod")) continue;

      // The number is negative if this architecture lacks the call.
      const int number = seccomp_syscall_resolve_name(handler.name);
      if (number >= 0) handlers.emplace(number, handler);
    }
  }
  return handlers;
}

void add_filter_rules(SeccompFilter& filter, const SupervisorRequest& request) {
  // The calls of 32-bit programs are not intercepted.
  filter.set_attribute(SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);

  for (const auto& [number, handler] : handlers_for(request)) {
    if (handler.conditions.empty()) filter.add_rule(SCMP_ACT_NOTIFY, number);
    for (const ArgumentCondition& condition : handler.conditions) {
      filter.add_rule(SCMP_ACT_NOTIFY, number,
                      {masked_argument_equals(condition.argument, condition.mask, condition.value)});
    }
  }

  if (request.tracks_reads) add_read_tracking_rules(filter);

  // A filter cannot see the flags of openat2, which are in memory. ENOSYS makes programs use openat.
  filter.add_rule(SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(openat2));

  // A process's emulated uids and gids (its "identity") are tracked through an unused resource limit. su
  // resets every limit, and would thereby change its identity. An attempt to set the limit that holds the
  // identity therefore reports success, and does nothing.
  const uint32_t pretend_success = SCMP_ACT_ERRNO(0);
  const scmp_arg_cmp has_new_limit{.arg = 2, .op = SCMP_CMP_NE, .datum_a = 0};
  filter.add_rule(pretend_success, SCMP_SYS(setrlimit), {int_argument_equals(0, kIdentityRlimit)});
  filter.add_rule(pretend_success, SCMP_SYS(prlimit64),
                  {int_argument_equals(1, kIdentityRlimit), has_new_limit});
}

bool forbids_programs(const Fd& file) {
  struct statvfs status {};
  return ::fstatvfs(file.get(), &status) == 0 && (status.f_flag & ST_NOEXEC) != 0;
}

// Notes the mounts whose files need special treatment.
void note_mounts(EmulationState& state, const SupervisorRequest& request, pid_t command) {
  const std::string container_root = "/proc/" + std::to_string(command) + "/root";
  for (const SupervisorRequest::Mount& mount : request.mounts) {
    if (!mount.is_user_volume && !request.is_cache_mount(mount)) continue;
    // A later mount may hide the target.
    const Fd target(::open((container_root + mount.target).c_str(), O_PATH | O_CLOEXEC), mount.target);
    if (!target) continue;

    if (mount.is_user_volume) {
      state.user_volumes.insert(mount_id_of(target));
    } else if (forbids_programs(target)) {
      state.noexec_caches.insert(mount_id_of(target));
    }
  }
}

// Staged files are the container's in-memory files, such as secrets.
void record_owners_of_staged_files(FileOwners& owners, const SupervisorRequest& request) {
  for (const auto& [path, file] : request.files) {
    const Ownership owner{.uid = file.uid, .gid = file.gid};
    if (owner == Ownership()) continue;

    const Fd descriptor = Fd::open(path, O_PATH);
    const int error_code = owners.write(descriptor, descriptor.status(), owner);
    if (error_code != 0) throw os_error("prepare a container's files", error_code);
  }
}

seccomp_notif_resp response_to(const seccomp_notif& call, const Reply& reply) {
  if (!reply) return {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  if (*reply < 0) return {.id = call.id, .error = static_cast<int32_t>(*reply)};
  return {.id = call.id, .val = *reply};
}

// Shared by all the handler threads.
class SyscallDispatcher {
 public:
  SyscallDispatcher(const SupervisorRequest& request, Fd listener, pid_t command, CallObserver observer)
      : listener_(std::move(listener)),
        observer_(std::move(observer)),
        handlers_(handlers_for(request)),
        state_{.identities = IdentityTable(request.user), .owners = FileOwners(request.owner_table)} {
    note_mounts(state_, request, command);
    record_owners_of_staged_files(state_.owners, request);
  }

  void handle_calls() {
    while (const std::optional<seccomp_notif> received = receive_call(listener_)) {
      const seccomp_notif& call = *received;
      if (observer_) observer_(call);
      send_response(listener_, response_to(call, reply_to(call)));
    }
  }

 private:
  // A call that no handler has asked for was intercepted only for the observer.
  Reply reply_to(const seccomp_notif& call) {
    const auto entry = handlers_.find(call.data.nr);
    if (entry == handlers_.end()) return kPassToKernel;

    const SyscallHandler& handler = entry->second;
    const auto holds = [&](const ArgumentCondition& condition) {
      return (call.data.args[condition.argument] & condition.mask) == condition.value;
    };
    if (!handler.conditions.empty() && std::ranges::none_of(handler.conditions, holds)) return kPassToKernel;
    return handler.handle(Caller(state_, listener_, call));
  }

  Fd listener_;
  CallObserver observer_;
  HandlersByNumber handlers_;
  EmulationState state_;
};

}  // namespace

Fd intercept_syscalls(const SupervisorRequest& request) {
  IdentityTable::adopt_initial_identity();

  SeccompFilter filter;
  add_filter_rules(filter, request);
  Fd listener = load_with_listener(filter);
  if (listener) return listener;
  throw os_error("intercept a container's system calls").remedy("slipway doctor says what this host lacks");
}

void start_syscall_handlers(const SupervisorRequest& request, Fd listener, pid_t command,
                            CallObserver observer, void (*on_failure)(const std::exception&)) {
  wake_on_same_core(listener);
  // A handler that creates a file applies the caller's umask, so the supervisor's umask must not interfere.
  ::umask(0);

  const auto dispatcher =
      std::make_shared<SyscallDispatcher>(request, std::move(listener), command, std::move(observer));
  const auto handle_calls = [dispatcher, on_failure] {
    try {
      dispatcher->handle_calls();
    } catch (const std::exception& exception) {
      on_failure(exception);
    }
  };
  const unsigned thread_count = (usable_cores() + kCoresPerHandlerThread - 1) / kCoresPerHandlerThread;
  for (unsigned i = 0; i < thread_count; ++i) std::thread(handle_calls).detach();
}

}  // namespace slipway::sandbox
