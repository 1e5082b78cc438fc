#pragma once

// The tuned numbers of the policy that pauses a build's processes when memory is short.
//
// A "claim" is a growing process's request for the additional memory that it is expected to need. Claims form
// a queue, and a process whose claim does not fit is paused. The "budget" is the build's memory limit. The
// "ceiling" is the budget, or less if other programs leave less.
//
// Most of the numbers make the same trade. Pausing early leaves cores idle. Pausing late lets the step run
// out of memory, and the step must then start again.

#include <cstdint>

#include "base/units.hpp"

namespace slipway::sandbox::pausing {

// Which processes make a claim.

// The small-process limit is 1/256 of the budget, kept within these bounds. Ignoring small processes keeps
// shells and make running, but their memory grows without being planned for.
constexpr uint64_t kSmallProcessBudgetDivisor = 256;
constexpr uint64_t kMinSmallProcessLimit = 1 * kMiB;
constexpr uint64_t kMaxSmallProcessLimit = 32 * kMiB;

// A process is large from this multiple of the small-process limit. Large processes queue in order of size.
// The others queue behind them in order of age.
constexpr uint64_t kLargeProcessFactor = 4;

// A small process still makes a claim if it is expected to reach this multiple of the small-process limit,
// and already has the minimum size. Thus a compiler can be paused just after it starts.
constexpr uint64_t kEarlyClaimFactor = 8;
constexpr uint64_t kMinEarlyClaimSize = 1 * kMiB;

// When earlier processes of its program give no estimate, a process is expected to reach this multiple of its
// own size. If the program has no history at all, the size of its largest live process is used instead.
constexpr uint64_t kUnknownGrowthFactor = 2;
// The first process of the queue must be able to finish, so its guess is more generous.
constexpr uint64_t kFirstUnknownGrowthFactor = 6;

// When pausing begins. Both numbers are parts of the memory that the growing processes have to share.
// With higher numbers, more builds that would have fitted are paused. With lower numbers, more steps whose
// programs have no history run out of memory once.

// The first process of the queue can always reach this part.
constexpr double kFirstProcessShare = 0.45;
// At least this part is kept free for the first process.
constexpr double kMinReserveShare = 0.2;

// Each of the other processes grows by about this much before its pause takes effect.
constexpr uint64_t kGrowthBeforePause = 2 * kMiB;

// Which processes are daemons.

// A process may be a daemon once it has not worked for this long.
constexpr double kDaemonIdleSeconds = 2;
// In a step that has already run out of memory, a process that merely rests gets more time to prove that.
constexpr double kRetryDaemonIdleSeconds = 10;

// How long a claim lasts.

// A process is busy if it has used a processor within this time.
constexpr double kBusySeconds = 0.3;

// A process keeps its claim for this long after it last grew. A longer time protects a compiler that will
// grow again in a later pass. A shorter time releases the claim sooner to the paused processes.
constexpr double kBusyClaimSeconds = 10;
// A sleeping process may be waiting for a paused process, so its claim expires quickly.
constexpr double kSleepingClaimSeconds = 1;
// In a step that has already run out of memory, a process with no child to wait for keeps its claim longer.
constexpr double kRetryClaimSeconds = 30;
// An idle process is no daemon for this long while another process of its name grows or is paused.
// A larger value suits jobs that sleep between two phases, but keeps a job waiting for a server of its name.
constexpr double kPeerIdleSeconds = 12;

// How claims are granted.

// The part of the ceiling that processes and their claims may fill. The remainder is left for the programs'
// own mapped files, and for growth between two polls.
constexpr double kUsableFraction = 0.92;

// A process whose claim was granted may grow by 1/16 of its size before it can be paused. The allowances of
// all the processes together take at most 1/4 of the free memory.
constexpr uint64_t kAllowanceSizeDivisor = 16;
constexpr uint64_t kAllowanceFreeMemoryDivisor = 4;

// When the first process of the queue waits.

// Memory is nearly full from this part of the ceiling. The remainder is for growth between two polls.
constexpr double kNearlyFullFraction = 0.95;
// The first process waits only for a process whose exit would free at least 1/20 of the ceiling.
constexpr uint64_t kWorthWaitingDivisor = 20;
// A resting process may itself be waiting for the first process, so the wait for such a process is short.
constexpr double kShortWaitSeconds = 20;
// The wait for a working process may last as long as the work that a retry would lose, up to this time.
constexpr double kLongestWaitSeconds = 600;

// When a launcher, such as make or ninja, is paused.

// A process is a launcher if it has at least this many children. A compiler driver such as gcc has just one.
constexpr unsigned kMinLauncherChildren = 2;
// A launcher is paused only if at least this many of the processes that it started are paused.
constexpr unsigned kMinPausedPerLauncher = 2;
// Unless the step has already run out of memory, the paused processes of all launchers must also take up over
// 1/16 of the ceiling.
constexpr uint64_t kPausedMemoryDivisor = 16;
// A compiler that has not run for this long, although it is not paused, may be waiting for its launcher.
constexpr double kStalledSeconds = 3;

}  // namespace slipway::sandbox::pausing
