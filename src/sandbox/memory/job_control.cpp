// Catches the signals that suspend a job, and raises them again once the build's steps have been stopped.

#include "sandbox/memory/job_control.hpp"

#include <atomic>
#include <cstddef>

namespace slipway::sandbox {
namespace {

std::atomic<int> requested_stop_signal{0};

void on_job_control_signal(int signal) {
  if (signal == SIGCONT) {
    requested_stop_signal = 0;
  } else {
    requested_stop_signal = signal;
  }
}

}  // namespace

DeferredSuspension::DeferredSuspension() {
  struct sigaction action {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = on_job_control_signal;
  for (size_t index = 0; index < kSignals.size(); ++index) {
    ::sigaction(kSignals[index], nullptr, &original_actions_[index]);
    // A signal that Slipway was started to ignore stays ignored.
    if (original_actions_[index].sa_handler != SIG_IGN) ::sigaction(kSignals[index], &action, nullptr);
  }
}

DeferredSuspension::~DeferredSuspension() {
  for (size_t index = 0; index < kSignals.size(); ++index) {
    ::sigaction(kSignals[index], &original_actions_[index], nullptr);
  }
  suspend_if_requested();
}

bool DeferredSuspension::is_requested() const { return requested_stop_signal != 0; }

void DeferredSuspension::suspend_if_requested() const {
  const int signal = requested_stop_signal.exchange(0);
  if (signal == 0) return;

  // The original signal is raised, and not SIGSTOP. The shell then reports the true cause, and the kernel
  // discards the signal if no shell is left that could continue the job.
  struct sigaction default_action {};
  default_action.sa_handler = SIG_DFL;
  struct sigaction previous_action {};
  ::sigaction(signal, &default_action, &previous_action);
  ::raise(signal);
  ::sigaction(signal, &previous_action, nullptr);
}

}  // namespace slipway::sandbox
