#pragma once

// The timeouts and retry limits of HTTP requests, and the exponential backoff between retries.

#include <optional>

#include "net/http.hpp"

namespace slipway::net {

// Higher limits outlast a longer outage, but delay the report of a server that is really down.
struct Limits {
  // A transfer fails after this long without any data. Connecting may take half as long.
  Seconds timeout{60};
  // With the default first pause, seven retries wait about 25 seconds in total.
  unsigned retries = 7;
  // The pause before the first retry. Each further pause is twice as long.
  Seconds first_pause{0.2};
  // If a server's Retry-After asks for a longer pause, the client gives up at once.
  Seconds longest_pause{300};

  // The defaults, overridden by $SLIPWAY_HTTP_TIMEOUT (in seconds) and $SLIPWAY_HTTP_RETRIES.
  // An invalid value is an input error.
  static Limits from_environment();
};

// Counts the retries of one operation, and pauses before each retry.
class Backoff {
 public:
  explicit Backoff(const Limits& limits) : limits_(limits) {}

  // Pauses and returns true if another retry is allowed. Otherwise returns false at once.
  // The pause is at least `retry_after`, the delay that the server asked for. Throws when interrupted.
  bool wait(std::optional<Seconds> retry_after = std::nullopt);
  // Call this function after progress, so that only consecutive failures count towards the limit.
  void reset() { retries_ = 0; }

  unsigned retries() const { return retries_; }

 private:
  Limits limits_;
  unsigned retries_ = 0;
};

}  // namespace slipway::net
