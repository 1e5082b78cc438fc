// Pauses between the retries of an HTTP request, with exponential backoff and jitter, and reads the timeout
// and the number of retries from environment variables.

#include "net/retry.hpp"

#include <poll.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/environment.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace slipway::net {
namespace {

// The pauses stop doubling here, so that a user who allows many retries does not wait for hours.
constexpr Seconds kMaxBackoffPause{30};

// Returns nullopt if the variable is unset.
std::optional<unsigned> number_from_environment(const std::string& variable, unsigned minimum) {
  const std::optional<std::string> text = environment_variable(variable);
  if (!text) return std::nullopt;

  const std::optional<uint16_t> number = parse_number<uint16_t>(*text);
  if (!number || *number < minimum) {
    throw Error(Fault::Input, variable + " is " + quote(*text))
        .remedy("set it to a whole number from " + std::to_string(minimum) + " to 65535, or unset it");
  }
  return *number;
}

// A random factor near 1. It keeps transfers that failed together from all retrying at the same moment.
double random_jitter() {
  std::random_device random;
  return std::uniform_real_distribution(0.75, 1.25)(random);
}

// Like sleep(), but throws as soon as the thread is interrupted.
void sleep_interruptibly(Seconds duration) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + duration;
  while (Clock::now() < deadline && !interrupted()) {
    const auto remaining = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd interruption{.fd = interrupt_descriptor(), .events = POLLIN};
    ::poll(&interruption, 1, std::max(0, static_cast<int>(remaining.count())));
  }
  throw_if_interrupted();
}

}  // namespace

Limits Limits::from_environment() {
  Limits limits;
  if (const auto seconds = number_from_environment("SLIPWAY_HTTP_TIMEOUT", /*minimum=*/1)) {
    limits.timeout = Seconds(*seconds);
  }
  if (const auto count = number_from_environment("SLIPWAY_HTTP_RETRIES", /*minimum=*/0)) {
    limits.retries = *count;
  }
  return limits;
}

bool Backoff::wait(std::optional<Seconds> retry_after) {
  if (retries_ >= limits_.retries) return false;
  if (retry_after && *retry_after > limits_.longest_pause) return false;

  const Seconds doubled_pause = limits_.first_pause * std::exp2(retries_);
  Seconds pause = std::min(doubled_pause, kMaxBackoffPause) * random_jitter();
  if (retry_after) pause = std::max(pause, *retry_after);

  ++retries_;
  sleep_interruptibly(pause);
  return true;
}

}  // namespace slipway::net
