#pragma once

// Gives an interactive container a pseudoterminal of its own.
//
// A container that had the user's real terminal could inject keystrokes into the user's shell. Instead,
// Slipway relays keystrokes and output between the real terminal and the pseudoterminal.

#include <termios.h>

#include <span>
#include <string>

#include "base/fd.hpp"

namespace slipway::sandbox {

// While a PseudoTerminal lives, the real terminal is in raw mode.
class PseudoTerminal {
 public:
  // Whether all three standard streams are a terminal, and this process is in the terminal's foreground.
  static bool is_interactive();

  PseudoTerminal();
  PseudoTerminal(const PseudoTerminal&) = delete;
  PseudoTerminal& operator=(const PseudoTerminal&) = delete;
  ~PseudoTerminal();

  // The end that becomes the container's standard streams.
  const Fd& slave() const { return slave_; }

  // Relays keystrokes, output and the window size until the container has closed the slave end.
  // Throws when interrupted.
  void relay();

 private:
  void copy_window_size() const;
  // Returns false once the container has closed the slave end.
  bool relay_output(const Fd& screen, std::span<char> buffer) const;
  // Sends as much of `keystrokes` as the pseudoterminal accepts, and removes the sent part.
  void send_keystrokes(std::string& keystrokes) const;

  termios original_settings_{};
  Fd master_;
  Fd slave_;
};

}  // namespace slipway::sandbox
