#pragma once

// Which processes may run, so that all of them finish within the memory there is.
//
// A step's own job count cannot be changed, and a paused process keeps what it has. So the aim is to pause
// compilers while they are small. Each process that is growing claims what it is expected to reach; claims
// are granted, the largest process first, while they fit. Nothing here knows a compiler by its name:
// expectations come from the processes of the same name that have ended.
//
// It cannot deadlock on a paused process. One that has stopped growing claims nothing, so if it waits for a
// paused one, that one moves up and runs. The first in line runs even if its claim does not fit, and is held
// only near the limit, for a bounded time, while another may still end.

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace slipway::sandbox {

// The peaks of a step's latest processes, by name.
class Peaks {
 public:
  void add(const std::string& name, uint64_t peak);
  // What a process that now has `memory` is likely to reach, or at worst; 0 if none was that large.
  uint64_t likely(const std::string& name, uint64_t memory) const;
  uint64_t worst(const std::string& name) const;
  std::map<std::string, uint64_t> all_worst() const;

 private:
  std::map<std::string, std::deque<uint64_t>> recent_;
};

// What the policy knows of a step.
struct MemoryProfile {
  Peaks peaks;
  unsigned most_running = 0;  // of its large processes; 0 is any number
};

struct Job {
  const MemoryProfile* step = nullptr;
  std::string name;
  uint64_t memory = 0;
  double born = 0;  // times are in seconds
  double grew = 0;
  double worked = 0;  // when it last used a processor
  Job* parent = nullptr;
  unsigned children = 0;
  // The policy's to change.
  bool paused = false;
  bool held = false;       // stopped too, so that it starts no more
  uint64_t allowance = 0;  // it is not paused below this size
};

class PausingPolicy {
 public:
  PausingPolicy(uint64_t budget, unsigned cpus);

  // Smaller processes, such as shells, are left alone.
  uint64_t floor() const { return floor_; }
  // Sets `paused` and `held` of each. `ceiling` is what they may hold together now.
  void decide(const std::vector<Job*>& jobs, uint64_t ceiling, double now);

 private:
  struct Claim {
    Job* job;
    uint64_t more;  // than it has
  };
  std::vector<Claim> claims_of(const std::vector<Job*>& jobs, double now) const;
  void hold_launchers(const std::vector<Job*>& jobs, uint64_t ceiling, double now) const;
  bool waits_at_the_limit(const Job& first, const std::vector<Job*>& jobs, uint64_t ceiling, double now);

  uint64_t floor_;
  unsigned cpus_;
  double waiting_since_ = -1;
};

}  // namespace slipway::sandbox
