#include "doctor/host_checks.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/self.hpp"
#include "base/text.hpp"
#include "sandbox/budget.hpp"
#include "sandbox/cgroups.hpp"
#include "sandbox/container.hpp"
#include "store/scratch.hpp"

namespace slipway::doctor {
namespace {

using Health = HostCheck::Status;

std::optional<std::string> failure_of(const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    // That is the program that could not be started, so all before it worked.
    if (error.fault() != Fault::Step) return error.what();
  }
  return std::nullopt;
}

std::pair<std::string, std::pair<int, int>> kernel_release() {
  utsname names{};
  ::uname(&names);
  const std::string release = static_cast<const char*>(names.release);
  const std::vector<std::string> parts = split(cut(release, '-').before + ".0", '.');
  return {release, {parse_number<int>(parts[0]).value_or(0), parse_number<int>(parts[1]).value_or(0)}};
}

std::string ask_for_namespaces() {
  const auto setting = [](const char* name) { return sandbox::number_in(fs::path("/proc/sys") / name); };
  if (setting("user/max_user_namespaces") == 0)
    return "set the sysctl user.max_user_namespaces to 15000 or so";
  if (setting("kernel/unprivileged_userns_clone") == 0)
    return "set the sysctl kernel.unprivileged_userns_clone to 1";
  if (setting("kernel/apparmor_restrict_unprivileged_userns") == 1)
    return "add an AppArmor profile that grants Slipway userns, or set the sysctl "
           "kernel.apparmor_restrict_unprivileged_userns to 0";
  return "allow user namespaces; around a container, turn off its seccomp and AppArmor profiles and unmask "
         "its /proc";
}

HostCheck examine_namespaces(store::Store& store) {
  if (is_real_root()) return {"namespaces", Health::Ok, "you are root", "steps need no user namespace"};
  std::vector<std::string> words = own_command();
  words.emplace_back("--version");
  const auto failure = failure_of([&] {
    sandbox::run_as_root({.args = words, .on_output = [](std::string_view /*data*/) {}},
                         store.owners().table());
  });
  if (failure)
    return {"namespaces", Health::Blocked, *failure, "only builds with no RUN to run work",
            ask_for_namespaces()};
  return {"namespaces", Health::Ok, "you may create user, mount and PID namespaces",
          "steps run as root of one of their own"};
}

HostCheck examine_overlay(store::Store& store) {
  const TempDir scratch = store.scratch();
  for (const char* name : {"lower", "upper", "work"}) create_private_directory(scratch.path() / name);
  const auto failure = failure_of([&] {
    sandbox::run({.base = scratch.path(),
                  .scratch = scratch.path(),
                  .root = {.lowers = {"lower"}, .upper = "upper", .work = "work"},
                  .args = {"/absent"},
                  .owners = store.owners().table()},
                 {.output = [](std::string_view /*data*/) {}});
  });
  if (!failure)
    return {"overlay", Health::Ok, "a container's root can be mounted",
            "a step's changes are read from its upper directory"};
  const auto [release, version] = kernel_release();
  return {"overlay", Health::Blocked, *failure, "only builds with no RUN to run work",
          store::unfit_file_system(store.local())
              ? "give you a directory on a local disk, to set SLIPWAY_SCRATCH to"
          : !is_real_root() && version < std::pair(5, 11)
              ? "install Linux 5.11 or later, in place of " + release
              : "load the overlay module, and allow mounts in namespaces"};
}

bool has_subordinate_ids() {
  const passwd* user = ::getpwuid(::geteuid());
  const std::string lines = "\n" + (::access("/etc/subuid", R_OK) == 0 ? read_file("/etc/subuid") : "");
  return lines.find(fmt::format("\n{}:", ::geteuid())) != std::string::npos ||
         (user != nullptr && lines.find(fmt::format("\n{}:", user->pw_name)) != std::string::npos);
}

HostCheck examine_ids(store::Store& store) {
  if (is_real_root()) return {"ids", Health::Ok, "you have them all", "owners are the kernel's own"};
  const TempDir scratch = store.scratch();
  const Fd directory = Fd::open(scratch.path(), O_PATH);
  if (!store.owners().read(directory, directory.status()))
    return {"ids", Health::Blocked, store.local().string() + " can hold no xattr of a user",
            "owners cannot be emulated",
            "mount it with user_xattr, or give you another local directory, to set SLIPWAY_SCRATCH to"};
  if (sandbox::number_in("/proc/sys/kernel/yama/ptrace_scope") == 3)
    return {"ids", Health::Blocked, "no process may read another's memory", "owners cannot be emulated",
            "set the sysctl kernel.yama.ptrace_scope to 2 or less"};
  const std::string found =
      has_subordinate_ids() ? "you have subordinate ids, which are not needed" : "you have a single id";
  if (kernel_release().second >= std::pair(5, 19))
    return {"ids", Health::Ok, found, "other users are emulated"};
  return {"ids", Health::Limited, found, "other users are emulated; on this kernel a signal can disturb that",
          "install Linux 5.19 or later"};
}

HostCheck examine_cgroups() {
  const sandbox::Budget budget = sandbox::Budget::claim({}, {});
  const char* version = sandbox::own_cgroups().empty()                 ? "none"
                        : is_file("/sys/fs/cgroup/cgroup.controllers") ? "version 2"
                                                                       : "version 1";
  return {"cgroups", Health::Ok,
          fmt::format("{}; you have {} and {} cores", version, format_memory(budget.memory), budget.cpus),
          "none is made: compilers are paused to keep within that"};
}

HostCheck examine_disk(store::Store& store) {
  constexpr uint64_t kAmple = 50'000'000'000;
  const uint64_t free = free_space(store.local());
  std::string found = fmt::format("{} has {} free", store.local().string(), format_size(free));
  if (const auto kind = store::unfit_file_system(store.root())) found += "; the store is on " + *kind;
  return {"disk", free < kAmple ? Health::Limited : Health::Ok, found,
          store.is_split() ? "working files go there, and only blobs and names to " + store.root().string()
                           : "all of the store is there",
          free < kAmple
              ? "give you 50 GB or more of local disk for a PyTorch image, to set SLIPWAY_SCRATCH to"
              : ""};
}

bool python_can_lock() {
  return run_command({.args = {"python3", "-c", "import pip, sys; sys.exit(sys.version_info < (3, 10))"},
                      .directory = "/"})
             .status == 0;
}

HostCheck examine_programs() {
  const std::array<std::array<const char*, 3>, 5> programs{
      {{"git", "git", "git sources"},
       {"python3", "Python 3.10 or later with pip", "locking a stack"},
       {"mmdebstrap", "mmdebstrap", "bootstrapped bases"},
       {"mksquashfs", "squashfs-tools", "type=squashfs"},
       {"sbatch", "slurm-client", "--executor slurm"}}};
  std::vector<std::string> present;
  std::vector<std::string> packages;
  std::vector<std::string> uses;
  for (const auto& [name, package, use] : programs) {
    if (find_program(name) && (name != std::string_view("python3") || python_can_lock())) {
      present.emplace_back(name);
    } else {
      packages.emplace_back(package);
      uses.emplace_back(use);
    }
  }
  const std::string found = present.empty() ? "none is installed" : "there are " + join(present, ", ");
  if (uses.empty()) return {"programs", Health::Ok, found, "nothing else is needed"};
  return {"programs", Health::Limited, found, "all works but " + join(uses, ", "),
          "install " + join(packages, ", ")};
}

std::vector<HostCheck> examine_containers(store::Store& store) {
  const HostCheck namespaces = examine_namespaces(store);
  return {namespaces,
          namespaces.status == Health::Blocked
              ? HostCheck{"overlay", Health::Limited, "it cannot be tried without namespaces"}
              : examine_overlay(store),
          examine_ids(store)};
}

}  // namespace

std::vector<HostCheck> examine_host(store::Store& store) {
  std::vector<HostCheck> all = examine_containers(store);
  all.insert(all.end(), {examine_cgroups(), examine_disk(store), examine_programs()});
  return all;
}

void require_containers(store::Store& store) {
  std::error_code ignored;
  const std::string question = fmt::format("containers {} {} {}", store::current_boot(), is_real_root(),
                                           fs::read_symlink("/proc/self/ns/user", ignored).string());
  if (store.index().has(store::RecordKind::Probe, question)) return;
  for (const HostCheck& check : examine_containers(store)) {
    if (check.status == Health::Blocked)
      throw Error(Fault::Host, "this host cannot run a step: " + check.found)
          .remedy("ask an administrator to " + check.ask + "; slipway doctor says more");
  }
  store.index().put(store::RecordKind::Probe, question, "yes");
}

}  // namespace slipway::doctor
