// Pauses the processes, such as make, that would start more compilers while many compilers are paused.

#include "sandbox/memory/launchers.hpp"

#include <map>
#include <set>

#include "sandbox/memory/pausing_constants.hpp"

namespace slipway::sandbox {
namespace {

// Returns the nearest ancestor that runs several children at once, or null.
WatchedProcess* find_launcher(const WatchedProcess& process) {
  WatchedProcess* ancestor = process.parent;
  while (ancestor != nullptr && ancestor->child_count < pausing::kMinLauncherChildren) {
    ancestor = ancestor->parent;
  }
  return ancestor;
}

}  // namespace

void pause_launchers(const WatchedProcesses& processes, uint64_t ceiling, uint64_t small_process_limit,
                     double now) {
  std::set<const StepProfile*> stalled_steps;
  std::map<WatchedProcess*, unsigned> paused_by_launcher;
  uint64_t paused_memory = 0;
  for (WatchedProcess* process : processes) {
    process->is_paused_launcher = false;

    const bool is_stalled = process->is_running_leaf() && process->memory >= small_process_limit &&
                            now - process->last_ran > pausing::kStalledSeconds;
    if (is_stalled) stalled_steps.insert(process->profile);

    if (!process->is_paused) continue;
    if (WatchedProcess* launcher = find_launcher(*process)) {
      ++paused_by_launcher[launcher];
      paused_memory += process->memory;
    }
  }

  const bool wastes_much_memory = paused_memory > ceiling / pausing::kPausedMemoryDivisor;
  for (const auto& [launcher, paused_count] : paused_by_launcher) {
    if (paused_count < pausing::kMinPausedPerLauncher || stalled_steps.contains(launcher->profile)) continue;
    launcher->is_paused_launcher = wastes_much_memory || launcher->profile->is_oom_retry();
  }
}

}  // namespace slipway::sandbox
