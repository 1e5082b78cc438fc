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

std::optional<unsigned> number_from(const std::string& variable, unsigned least) {
  const std::optional<std::string> text = environment_variable(variable);
  if (!text) return std::nullopt;
  if (const auto number = parse_number<uint16_t>(*text); number && *number >= least) return *number;
  throw Error(Fault::Input, variable + " is " + quote(*text))
      .remedy("give it a whole number from " + std::to_string(least) + " to 65535, or unset it");
}

void pause_for(Seconds pause) {
  using Clock = std::chrono::steady_clock;
  for (const auto end = Clock::now() + pause; Clock::now() < end && !interrupted();) {
    pollfd interruption{interrupt_descriptor(), POLLIN, 0};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(end - Clock::now());
    ::poll(&interruption, 1, std::max(0, static_cast<int>(left.count())));
  }
  throw_if_interrupted();
}

}  // namespace

Limits Limits::from_environment() {
  Limits limits;
  if (const auto seconds = number_from("SLIPWAY_HTTP_TIMEOUT", 1)) limits.stall = Seconds(*seconds);
  limits.retries = number_from("SLIPWAY_HTTP_RETRIES", 0).value_or(limits.retries);
  return limits;
}

bool Backoff::wait(std::optional<Seconds> asked) {
  if (retries_ >= limits_.retries || asked > limits_.longest_pause) return false;
  // Jitter keeps transfers that failed together from returning together.
  std::random_device random;
  const double jitter = std::uniform_real_distribution(0.75, 1.25)(random);
  const Seconds own = std::min(limits_.first_pause * std::exp2(retries_++), Seconds(30)) * jitter;
  pause_for(std::max(own, asked.value_or(own)));
  return true;
}

}  // namespace slipway::net
