// Sets the resource limits of the calling process.

#include "sandbox/supervisor/ulimits.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include "base/error.hpp"

namespace slipway::sandbox {

void raise_hard_limits(const ProcessLimits& limits) {
  for (const auto& [name, wanted] : limits.ulimits) {
    const int resource = ulimit_resources().at(name);
    rlimit present{};
    ::getrlimit(resource, &present);
    if (wanted.hard <= present.rlim_max) continue;

    const rlimit raised{.rlim_cur = present.rlim_cur, .rlim_max = wanted.hard};
    if (::setrlimit(resource, &raised) == 0) continue;
    throw Error(Fault::Host, fmt::format("--ulimit {}={} is above this host's hard limit of {}", name,
                                         wanted.str(), present.rlim_max))
        .remedy(
            fmt::format("write --ulimit {}={}, or raise the hard limit of the process that starts Slipway",
                        name, present.rlim_max));
  }
}

void set_ulimits(const ProcessLimits& limits) {
  for (const auto& [name, wanted] : limits.ulimits) {
    const rlimit limit{.rlim_cur = wanted.soft, .rlim_max = wanted.hard};
    if (::setrlimit(ulimit_resources().at(name), &limit) != 0) throw os_error("apply --ulimit " + name);
  }
}

}  // namespace slipway::sandbox
