#include "base/interrupt.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/error.hpp"

namespace slipway {
namespace {

std::atomic<int> requested{0};
std::atomic<int> event{-1};

void on_signal(int signal) {
  if (requested.exchange(signal) != 0) ::_exit(static_cast<int>(Fault::Interrupted));
  ::eventfd_write(event, 1);
}

}  // namespace

void catch_interrupts() {
  event = ::eventfd(0, EFD_CLOEXEC);
  struct sigaction action {};
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    ::sigaction(signal, nullptr, &inherited);
    if (signal == SIGHUP && inherited.sa_handler == SIG_IGN) continue;  // under nohup
    action.sa_handler = on_signal;
    ::sigaction(signal, &action, nullptr);
  }
  // A handler, unlike SIG_IGN, is not inherited by the programs that we start.
  action.sa_handler = [](int /*signal*/) {};
  ::sigaction(SIGPIPE, &action, nullptr);
}

void interrupt() {
  if (int none = 0; requested.compare_exchange_strong(none, SIGTERM)) ::eventfd_write(event, 1);
}

int interrupting_signal() { return requested; }

void throw_if_interrupted() {
  if (interrupted()) throw Error(Fault::Interrupted, "interrupted");
}

int interrupt_descriptor() { return event; }

}  // namespace slipway
