// Names the resource limits of --ulimit, and serialises a step's limits.

#include "base/process_limits.hpp"

#include <sys/resource.h>

namespace slipway {
namespace {

std::string format_ulimit_value(uint64_t value) {
  if (value == Ulimit::kUnlimited) return "-1";
  return std::to_string(value);
}

}  // namespace

std::string Ulimit::str() const { return format_ulimit_value(soft) + ":" + format_ulimit_value(hard); }

ProcessLimits::ProcessLimits() = default;

void ProcessLimits::encode(Encoder& out) const {
  out.number(shm_size).number(ulimits.size());
  for (const auto& [name, limit] : ulimits) out.text(name).number(limit.soft).number(limit.hard);
}

ProcessLimits ProcessLimits::decode(Decoder& in) {
  ProcessLimits limits;
  limits.shm_size = in.number();
  for (uint64_t left = in.number(); left > 0; --left) {
    Ulimit& limit = limits.ulimits[std::string(in.text())];
    limit.soft = in.number();
    limit.hard = in.number();
  }
  return limits;
}

const std::map<std::string, int>& ulimit_resources() {
  static const std::map<std::string, int> resources{
      {"core", RLIMIT_CORE},         {"cpu", RLIMIT_CPU},
      {"data", RLIMIT_DATA},         {"fsize", RLIMIT_FSIZE},
      {"locks", RLIMIT_LOCKS},       {"memlock", RLIMIT_MEMLOCK},
      {"msgqueue", RLIMIT_MSGQUEUE}, {"nice", RLIMIT_NICE},
      {"nofile", RLIMIT_NOFILE},     {"nproc", RLIMIT_NPROC},
      {"rss", RLIMIT_RSS},           {"rtprio", RLIMIT_RTPRIO},
      {"rttime", RLIMIT_RTTIME},     {"sigpending", RLIMIT_SIGPENDING},
      {"stack", RLIMIT_STACK}};
  return resources;
}

}  // namespace slipway
