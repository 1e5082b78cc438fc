// Writes to standard error, retrying after EINTR and EAGAIN, and silently giving up after any other error.

#include "cli/standard_error.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace slipway::cli {

void write_to_stderr(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(STDERR_FILENO, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(count);
    } else if (errno == EAGAIN) {
      // Another process that shares the terminal or the pipe may have made the descriptor non-blocking.
      pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT};
      ::poll(&writable, 1, /*timeout=*/-1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace slipway::cli
