#pragma once

#include <optional>

#include "net/http.hpp"

namespace slipway::net {

struct Limits {
  Seconds stall{60};  // of silence, or to connect
  unsigned retries = 7;
  Seconds first_pause{0.2};    // it doubles with each retry
  Seconds longest_pause{300};  // a server that asks for more is given up on

  // With $SLIPWAY_HTTP_TIMEOUT (seconds) and $SLIPWAY_HTTP_RETRIES in place of the first two.
  static Limits from_environment();
};

// Counts the retries of one operation, and pauses between them.
class Backoff {
 public:
  explicit Backoff(const Limits& limits) : limits_(limits) {}

  // False, at once, if it is time to give up. `asked` is the server's Retry-After. Throws when interrupted.
  bool wait(std::optional<Seconds> asked = std::nullopt);
  // After progress, failures count from none again.
  void reset() { retries_ = 0; }
  unsigned retries() const { return retries_; }

 private:
  Limits limits_;
  unsigned retries_ = 0;
};

}  // namespace slipway::net
