#pragma once

// Cooperative cancellation: lets a signal or another thread stop running work early.
//
// Work is "interrupted" for one of two reasons:
//   - A signal arrived. That stops every thread of the process.
//   - A StopScope has attached the thread to a StopSource, whose request_stop() was called.
//     That stops only the threads of one build.
//
// Interrupted work throws an Error with Fault::Interrupted, so that destructors clean up.

#include <atomic>

#include "base/fd.hpp"

namespace slipway {

// Installs the handlers for SIGINT, SIGTERM and SIGHUP. The first signal interrupts all work.
// A second signal ends the process at once. SIGPIPE is caught too, so a write to a closed pipe just fails.
void catch_interrupts();

// The signal that arrived, or 0.
int interrupting_signal();

// Whether the calling thread should stop its work.
bool interrupted();
// Throws an Error with Fault::Interrupted if interrupted() is true. Long loops call this function.
void throw_if_interrupted();
// A descriptor that becomes readable when the calling thread is interrupted.
// Include the descriptor in every poll() that may wait for long.
int interrupt_descriptor();

// Stops one group of threads, such as the stages of a build under --fail-fast. Thread-safe.
class StopSource {
 public:
  // Whether the first signal interrupts the attached threads too. A second signal always ends the process.
  enum class FirstSignal { Interrupts, IsIgnored };

  explicit StopSource(FirstSignal first_signal = FirstSignal::Interrupts);

  bool ignores_first_signal() const { return first_signal_ == FirstSignal::IsIgnored; }

  void request_stop();
  bool stop_requested() const { return stop_requested_; }
  // Readable after a stop request, and after a signal that is not ignored.
  int descriptor() const { return either_event_.get(); }

 private:
  FirstSignal first_signal_;
  std::atomic<bool> stop_requested_ = false;
  Fd stop_event_;
  Fd either_event_;
};

// While a StopScope lives, the thread that created the scope is attached to a StopSource.
class StopScope {
 public:
  // With a null `source`, only signals interrupt the thread.
  explicit StopScope(const StopSource* source);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

  // The source that the calling thread is attached to, or null. Pass the source on to helper threads.
  static const StopSource* current();

 private:
  const StopSource* outer_;
};

}  // namespace slipway
