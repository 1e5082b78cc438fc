// Creates the pseudoterminal of an interactive container, and relays keystrokes, output and the window size
// between that pseudoterminal and the user's terminal.

#include "sandbox/terminal.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace slipway::sandbox {
namespace {

// The relay wakes up this often to check the window size, so that no SIGWINCH handler is needed.
constexpr int kWindowSizeCheckMs = 200;

// Waits until there is something to relay, or until the next check of the window size is due.
// Returns whether standard input is ready to be read. Standard input is ignored unless `wants_input` is set.
bool wait_for_terminals(const Fd& master, bool wants_input, bool has_unsent_keystrokes) {
  pollfd master_events{.fd = master.get(), .events = POLLIN};
  if (has_unsent_keystrokes) master_events.events = POLLIN | POLLOUT;
  // poll() skips a negative descriptor.
  const pollfd input_events{.fd = wants_input ? STDIN_FILENO : -1, .events = POLLIN};

  std::array<pollfd, 2> watched{master_events, input_events};
  ::poll(watched.data(), watched.size(), kWindowSizeCheckMs);
  return watched.back().revents != 0;
}

}  // namespace

bool PseudoTerminal::is_interactive() {
  const bool outputs_are_terminals = ::isatty(STDOUT_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0;
  return outputs_are_terminals && ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
}

PseudoTerminal::PseudoTerminal() : master_(Fd::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK)) {
  std::array<char, 64> slave_path{};
  const bool succeeded = ::unlockpt(master_.get()) == 0 &&
                         ::ptsname_r(master_.get(), slave_path.data(), slave_path.size()) == 0 &&
                         ::tcgetattr(STDIN_FILENO, &original_settings_) == 0;
  if (!succeeded) throw os_error("make a terminal");

  // The pseudoterminal starts with the settings and the size of the real terminal.
  slave_ = Fd::open(slave_path.data(), O_RDWR | O_NOCTTY);
  ::tcsetattr(slave_.get(), TCSANOW, &original_settings_);
  copy_window_size();

  // Echo, line editing and Ctrl-C are handled by the pseudoterminal, so the real terminal must not do so too.
  termios raw_settings = original_settings_;
  ::cfmakeraw(&raw_settings);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &raw_settings);
}

PseudoTerminal::~PseudoTerminal() { ::tcsetattr(STDIN_FILENO, TCSADRAIN, &original_settings_); }

void PseudoTerminal::relay() {
  // The master end reports the container's exit only when nobody else has the slave end open.
  slave_.close();

  const Fd screen = Fd::duplicate(STDOUT_FILENO, "the terminal");
  std::array<char, 4096> buffer{};
  std::string keystrokes;  // read from the real terminal, and not yet sent
  bool is_input_open = true;
  while (true) {
    const bool wants_input = is_input_open && keystrokes.empty();
    const bool is_input_ready = wait_for_terminals(master_, wants_input, !keystrokes.empty());
    throw_if_interrupted();
    if (!relay_output(screen, buffer)) return;

    if (is_input_ready) {
      const ssize_t size = ::read(STDIN_FILENO, buffer.data(), buffer.size());
      is_input_open = size > 0;
      if (is_input_open) keystrokes.assign(buffer.data(), size);
    }
    send_keystrokes(keystrokes);
    copy_window_size();
  }
}

void PseudoTerminal::copy_window_size() const {
  winsize size{};
  if (::ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0) ::ioctl(master_.get(), TIOCSWINSZ, &size);
}

bool PseudoTerminal::relay_output(const Fd& screen, std::span<char> buffer) const {
  const ssize_t size = ::read(master_.get(), buffer.data(), buffer.size());
  if (size <= 0) return size < 0 && errno == EAGAIN;
  screen.write({buffer.data(), static_cast<size_t>(size)});
  return true;
}

void PseudoTerminal::send_keystrokes(std::string& keystrokes) const {
  if (keystrokes.empty()) return;
  const ssize_t sent = ::write(master_.get(), keystrokes.data(), keystrokes.size());
  if (sent > 0) keystrokes.erase(0, sent);
}

}  // namespace slipway::sandbox
