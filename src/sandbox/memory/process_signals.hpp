#pragma once

// Stops, continues and kills the processes of build steps, with signals.
// Times are seconds on a monotonic clock.

#include "sandbox/memory/monitored_process.hpp"

namespace slipway::sandbox {

// Stops the processes that the pausing policy has paused, and continues the processes that may run again.
void send_pausing_signals(MonitoredProcesses& processes, double now);

// Stops every process that is not stopped yet. Returns true if the latest readings show that all had stopped.
// Otherwise the caller should read /proc and call again, because a process may have forked meanwhile.
bool suspend_processes(MonitoredProcesses& processes);

// Undoes suspend_processes(). A process that was stopped beforehand stays stopped.
void resume_suspended_processes(MonitoredProcesses& processes);

// Kills the step's processes at once. The death of the step's supervisor kills them too, but a compiler can
// allocate a good deal before that happens.
void kill_processes_of(const GovernedStep& step, const MonitoredProcesses& processes);

}  // namespace slipway::sandbox
