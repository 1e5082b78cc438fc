#pragma once

// Delays the shell's job control, such as Ctrl-Z, until the build's steps have been stopped.
//
// The terminal's signals reach only Slipway, because every container has a session of its own. If Slipway
// stopped at once, the steps would go on with nothing to keep them within the memory budget.

#include <array>
#include <csignal>

namespace slipway::sandbox {

// While an instance lives, SIGTSTP, SIGTTIN and SIGTTOU only make a request, which the owner must poll for.
// At most one instance may live at a time.
class DeferredSuspension {
 public:
  DeferredSuspension();
  DeferredSuspension(const DeferredSuspension&) = delete;
  DeferredSuspension& operator=(const DeferredSuspension&) = delete;
  // Restores the signals' actions, and honours a request that is still open.
  ~DeferredSuspension();

  // Whether a stop signal has arrived, and no SIGCONT since.
  bool is_requested() const;

  // If a request is open, stops this whole process, and returns when the process is continued.
  void suspend_if_requested() const;

 private:
  static constexpr std::array kSignals{SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};

  std::array<struct sigaction, kSignals.size()> original_actions_{};
};

}  // namespace slipway::sandbox
