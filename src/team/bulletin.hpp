#pragma once

// What one job of a team tells the other jobs. claims.hpp explains teams and claims.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace slipway::team {

// Names a piece of work, such as a compile or a step: the first 64 bits of the work's cache key.
using WorkId = uint64_t;

// A job's share of one step's compiles.
struct Share {
  unsigned compiles = 0;
  double seconds = 0;  // during which at least one of those compiles was running
};

struct Bulletin {
  std::string run;    // random, so that a job which is started again counts as a newcomer
  std::string node;   // the name of the job's host, for the progress display
  uint64_t beat = 0;  // grows for as long as the job is alive

  std::set<WorkId> wanted;         // the job is about to claim this work
  std::set<WorkId> held;           // the job does this work
  std::deque<WorkId> finished;     // the latest work that the job has ended, with or without a result
  std::set<WorkId> failed;         // steps that no other job should try again
  std::map<WorkId, Share> shares;  // by step

  // As JSON. All jobs of a team run the same release, so the format needs no version.
  std::string encode() const;
  // Returns nullopt for a damaged text.
  static std::optional<Bulletin> decode(std::string_view text);
};

}  // namespace slipway::team
