// The real clock for code that waits for cluster jobs. A sleep ends early when the build is interrupted.

#include "cluster/clock.hpp"

#include <poll.h>

#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway::cluster {

int64_t SystemClock::now() const { return slipway::now(); }

void SystemClock::sleep(int64_t nanoseconds) {
  constexpr int64_t kNanosecondsPerMillisecond = 1'000'000;
  pollfd interruption{.fd = interrupt_descriptor(), .events = POLLIN, .revents = 0};
  ::poll(&interruption, 1, static_cast<int>(nanoseconds / kNanosecondsPerMillisecond));
}

}  // namespace slipway::cluster
