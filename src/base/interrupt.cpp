// Turns SIGINT, SIGTERM, SIGHUP and stop requests from other threads into a flag that loops can test, and a
// descriptor that poll() can wait for.

#include "base/interrupt.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"

namespace slipway {
namespace {

std::atomic<int> received_signal{0};
std::atomic<int> signal_event{-1};
thread_local const StopSource* current_stop_source = nullptr;

void on_signal(int signal) {
  const bool is_second_signal = received_signal.exchange(signal) != 0;
  if (is_second_signal) ::_exit(static_cast<int>(Fault::Interrupted));
  ::eventfd_write(signal_event, 1);
}

void watch_for_input(const Fd& epoll, int descriptor) {
  epoll_event readable{.events = EPOLLIN};
  if (::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, descriptor, &readable) != 0) throw os_error("watch an event");
}

}  // namespace

void catch_interrupts() {
  signal_event = ::eventfd(0, EFD_CLOEXEC);
  struct sigaction action {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = on_signal;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    ::sigaction(signal, nullptr, &inherited);
    const bool is_under_nohup = signal == SIGHUP && inherited.sa_handler == SIG_IGN;
    if (!is_under_nohup) ::sigaction(signal, &action, nullptr);
  }
  // Child processes would inherit SIG_IGN. They do not inherit a handler that does nothing.
  action.sa_handler = [](int /*signal*/) {};
  ::sigaction(SIGPIPE, &action, nullptr);
}

int interrupting_signal() { return received_signal; }

bool interrupted() {
  const bool ignores_signal = current_stop_source != nullptr && current_stop_source->ignores_first_signal();
  if (received_signal != 0 && !ignores_signal) return true;
  return current_stop_source != nullptr && current_stop_source->stop_requested();
}

void throw_if_interrupted() {
  if (interrupted()) throw Error(Fault::Interrupted, "interrupted");
}

int interrupt_descriptor() {
  if (current_stop_source != nullptr) return current_stop_source->descriptor();
  return signal_event;
}

// An epoll descriptor is readable as soon as any descriptor that it watches is readable.
StopSource::StopSource(FirstSignal first_signal)
    : first_signal_(first_signal),
      stop_event_(::eventfd(0, EFD_CLOEXEC), "a stop event"),
      either_event_(::epoll_create1(EPOLL_CLOEXEC), "a stop event") {
  if (!stop_event_ || !either_event_) throw os_error("create a stop event");
  watch_for_input(either_event_, stop_event_.get());
  if (signal_event >= 0 && !ignores_first_signal()) watch_for_input(either_event_, signal_event);
}

void StopSource::request_stop() {
  stop_requested_ = true;
  ::eventfd_write(stop_event_.get(), 1);
}

StopScope::StopScope(const StopSource* source) : outer_(current_stop_source) { current_stop_source = source; }

StopScope::~StopScope() { current_stop_source = outer_; }

const StopSource* StopScope::current() { return current_stop_source; }

}  // namespace slipway
