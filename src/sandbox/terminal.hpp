#pragma once

#include <termios.h>

#include "base/fd.hpp"

namespace slipway::sandbox {

// A new terminal for a container, so that it cannot type into ours. Ours is raw while this lives.
class Terminal {
 public:
  // Whether all three standard streams are a terminal, and we are in its foreground.
  static bool is_present();

  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  const Fd& inner() const { return inner_; }
  // Passes keys, output and the window's size until the container has closed its end. Throws when
  // interrupted.
  void relay();

 private:
  void copy_size() const;

  termios saved_{};
  Fd outer_;
  Fd inner_;
};

}  // namespace slipway::sandbox
