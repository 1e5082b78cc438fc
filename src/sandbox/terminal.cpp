#include "sandbox/terminal.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace slipway::sandbox {

bool Terminal::is_present() { return ::isatty(1) != 0 && ::isatty(2) != 0 && ::tcgetpgrp(0) == ::getpgrp(); }

Terminal::Terminal() : outer_(Fd::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK)) {
  std::array<char, 64> name{};
  if (::unlockpt(outer_.get()) != 0 || ::ptsname_r(outer_.get(), name.data(), name.size()) != 0 ||
      ::tcgetattr(0, &saved_) != 0)
    throw os_error("make a terminal");
  inner_ = Fd::open(name.data(), O_RDWR | O_NOCTTY);
  ::tcsetattr(inner_.get(), TCSANOW, &saved_);
  copy_size();
  termios raw = saved_;
  ::cfmakeraw(&raw);
  ::tcsetattr(0, TCSANOW, &raw);
}

Terminal::~Terminal() { ::tcsetattr(0, TCSADRAIN, &saved_); }

void Terminal::copy_size() const {
  if (winsize size{}; ::ioctl(0, TIOCGWINSZ, &size) == 0) ::ioctl(outer_.get(), TIOCSWINSZ, &size);
}

void Terminal::relay() {
  constexpr int kResizeMs = 200;
  inner_.close();
  const Fd screen = Fd::duplicate(1, "the terminal");
  std::array<char, 4096> buffer{};
  std::string keys;
  for (int keyboard = 0;; copy_size()) {
    std::array<pollfd, 2> watched{
        {{outer_.get(), static_cast<short>(POLLIN | (keys.empty() ? 0 : POLLOUT)), 0},
         {keys.empty() ? keyboard : -1, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), kResizeMs);
    throw_if_interrupted();
    const ssize_t shown = ::read(outer_.get(), buffer.data(), buffer.size());
    if (shown > 0) screen.write({buffer.data(), static_cast<size_t>(shown)});
    if (shown == 0 || (shown < 0 && errno != EAGAIN)) return;
    if (watched[1].revents != 0) {
      const ssize_t typed = ::read(keyboard, buffer.data(), buffer.size());
      if (typed <= 0) keyboard = -1;
      if (typed > 0) keys.assign(buffer.data(), typed);
    }
    if (!keys.empty()) keys.erase(0, std::max<ssize_t>(0, ::write(outer_.get(), keys.data(), keys.size())));
  }
}

}  // namespace slipway::sandbox
