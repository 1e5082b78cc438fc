#pragma once

// The limits of a build step's processes, as --shm-size and --ulimit give them.

#include <cstdint>
#include <limits>
#include <map>
#include <string>

#include "base/encoding.hpp"

namespace slipway {

// One resource limit. See setrlimit(2).
struct Ulimit {
  static constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

  uint64_t soft = 0;
  uint64_t hard = 0;

  // "SOFT:HARD", with -1 for no limit. This text is a part of cache keys.
  std::string str() const;
};

struct ProcessLimits {
  // As an aggregate within an aggregate, this type makes GCC 12 warn of an uninitialised map.
  ProcessLimits();

  uint64_t shm_size = 0;                  // the size of /dev/shm in bytes; 0 selects the kernel's default
  std::map<std::string, Ulimit> ulimits;  // by a name of ulimit_resources()

  bool empty() const { return shm_size == 0 && ulimits.empty(); }

  void encode(Encoder& out) const;
  static ProcessLimits decode(Decoder& in);
};

// The RLIMIT_ constant for each name that --ulimit accepts, such as "nofile".
const std::map<std::string, int>& ulimit_resources();

}  // namespace slipway
