#include "sandbox/pausing.hpp"

#include <algorithm>
#include <set>

#include "base/units.hpp"

namespace slipway::sandbox {
namespace {

// A process that outgrows all that came before it is expected to reach this many times its size.
constexpr uint64_t kUnknownGrowth = 2;
// The part of the ceiling that claims may fill. The rest is for programs' own files, and for growth between
// looks.
constexpr double kFillable = 0.92;
constexpr double kLimitLine = 0.85;

bool is_working(const Job& job, double now) { return now - job.worked < 0.3; }

// In a step that has run out once, one that rests without a child to wait for keeps its place for longer.
bool is_growing(const Job& job, double now) {
  const double patience = job.step->most_running > 0 && job.children == 0 ? 30
                          : is_working(job, now)                          ? 10
                                                                          : 1;
  return job.paused || now - job.grew < patience;
}

uint64_t part_of(uint64_t bytes, double part) {
  return static_cast<uint64_t>(static_cast<double>(bytes) * part);
}

}  // namespace

void Peaks::add(const std::string& name, uint64_t peak) {
  constexpr size_t kRemembered = 32;
  constexpr size_t kMostNames = 1000;
  if (recent_.size() >= kMostNames && !recent_.contains(name)) return;
  std::deque<uint64_t>& peaks = recent_[name];
  peaks.push_back(peak);
  if (peaks.size() > kRemembered) peaks.pop_front();
}

uint64_t Peaks::likely(const std::string& name, uint64_t memory) const {
  const auto found = recent_.find(name);
  if (found == recent_.end()) return 0;
  std::vector<uint64_t> larger;
  for (const uint64_t peak : found->second) {
    if (peak + peak / 16 >= memory) larger.push_back(peak + peak / 16);
  }
  std::ranges::sort(larger);
  return larger.empty() ? 0 : larger[larger.size() * 3 / 4];
}

uint64_t Peaks::worst(const std::string& name) const {
  const auto found = recent_.find(name);
  return found == recent_.end() ? 0 : std::ranges::max(found->second);
}

std::map<std::string, uint64_t> Peaks::all_worst() const {
  std::map<std::string, uint64_t> all;
  for (const auto& entry : recent_) all[entry.first] = worst(entry.first);
  return all;
}

PausingPolicy::PausingPolicy(uint64_t budget, unsigned cpus)
    : floor_(std::clamp(budget / 256, kMiB, 32 * kMiB)), cpus_(cpus) {}

std::vector<PausingPolicy::Claim> PausingPolicy::claims_of(const std::vector<Job*>& jobs, double now) const {
  std::map<std::string_view, uint64_t> largest;
  for (const Job* job : jobs) largest[job->name] = std::max(largest[job->name], job->memory);
  std::vector<Claim> claims;
  for (Job* job : jobs) {
    const Peaks& peaks = job->step->peaks;
    const uint64_t sibling = largest[job->name];
    uint64_t expected = peaks.likely(job->name, job->memory);
    // With nothing to go by, siblings are taken to be alike.
    if (expected == 0) expected = kUnknownGrowth * (peaks.worst(job->name) == 0 ? sibling : job->memory);
    const bool is_large = job->memory >= floor_ || (job->memory >= kMiB && expected >= 8 * floor_);
    if (job->paused || (is_large && is_growing(*job, now)))
      claims.push_back({job, expected - std::min(expected, job->memory)});
  }
  // Among the small ones, the oldest goes first.
  std::ranges::sort(claims, [&](const Claim& one, const Claim& other) {
    return std::pair(std::max(one.job->memory, 4 * floor_), -one.job->born) >
           std::pair(std::max(other.job->memory, 4 * floor_), -other.job->born);
  });
  if (!claims.empty()) {
    const Job& first = *claims[0].job;
    const uint64_t worst = first.step->peaks.worst(first.name);
    claims[0].more = std::max(claims[0].more, worst - std::min(worst, first.memory));
  }
  return claims;
}

bool PausingPolicy::waits_at_the_limit(const Job& first, const std::vector<Job*>& jobs, uint64_t ceiling,
                                       double now) {
  uint64_t held = 0;
  double patience = 0;
  for (const Job* job : jobs) {
    held += job->memory;
    // One that works will end; one that sleeps may be waiting for the first.
    if (job != &first && !job->paused && job->children == 0 && job->memory >= ceiling / 20)
      patience = std::max(patience, is_working(*job, now) ? 600.0 : 20.0);
  }
  const bool is_at_it = held >= part_of(ceiling, kLimitLine);
  if (!is_at_it || waiting_since_ < 0) waiting_since_ = is_at_it ? now : -1;
  return is_at_it && now - waiting_since_ < patience;
}

// Each new process takes a little before it is seen. Where that adds up, whatever starts them is stopped too,
// unless a compiler seems to be waiting for it, as for its output to be read.
void PausingPolicy::hold_launchers(const std::vector<Job*>& jobs, uint64_t ceiling, double now) const {
  uint64_t idle = 0;
  std::map<Job*, unsigned> queues;
  std::set<const MemoryProfile*> stalled;
  for (Job* job : jobs) {
    job->held = false;
    if (!job->paused && job->children == 0 && job->memory >= floor_ && now - job->worked > 3)
      stalled.insert(job->step);
    Job* launcher = job->paused ? job->parent : nullptr;
    while (launcher != nullptr && launcher->children < 2) launcher = launcher->parent;
    if (launcher == nullptr) continue;
    ++queues[launcher];
    idle += job->memory;
  }
  for (const auto& [launcher, waiting] : queues)
    launcher->held = waiting >= 2 && !stalled.contains(launcher->step) &&
                     (launcher->step->most_running > 0 || idle > ceiling / 16);
}

void PausingPolicy::decide(const std::vector<Job*>& jobs, uint64_t ceiling, double now) {
  const std::vector<Claim> claims = claims_of(jobs, now);
  uint64_t held = 0;
  uint64_t claimed = 0;
  for (const Job* job : jobs) held += job->memory;
  for (const Claim& claim : claims) claimed += claim.more;
  const uint64_t free = part_of(ceiling, kFillable) - std::min(held, part_of(ceiling, kFillable));
  const bool is_tight = claimed > free;

  uint64_t room = free;
  unsigned working = 0;
  std::map<const MemoryProfile*, unsigned> running;
  for (const auto& [job, more] : claims) {
    const bool is_first = job == claims[0].job;
    const bool needs_a_core = job->paused || is_working(*job, now);
    // Running more than there are cores gains nothing, and lets them all grow.
    const bool runs =
        is_first ? !waits_at_the_limit(*job, jobs, ceiling, now)
                 : free > 0 && more <= room && (!is_tight || !needs_a_core || working < cpus_) &&
                       (job->step->most_running == 0 || running[job->step] < job->step->most_running);
    if (runs) {
      room -= std::min(room, more);
      working += needs_a_core ? 1 : 0;
      ++running[job->step];
      job->allowance = job->memory + std::min(job->memory / 16, free / 4 / claims.size());
    }
    // One that is not growing just now may be what the others wait for.
    job->paused = !runs && (job->paused || job->memory > job->allowance);
  }
  hold_launchers(jobs, ceiling, now);
}

}  // namespace slipway::sandbox
