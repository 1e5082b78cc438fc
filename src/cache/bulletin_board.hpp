#pragma once

// The place in a shared cache where the jobs that build one stage together tell each other what they do.
// Those jobs are a "team", and each job has a number from 1. team/claims.hpp says what the jobs exchange.
//
// Each job replaces only its own "bulletin", a short text, and reads the bulletins of the other jobs.
// So the cache needs no lock, and no operation that compares and writes at once.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace slipway::cache {

// For one thread. The functions throw if the cache fails.
class BulletinBoard {
 public:
  virtual ~BulletinBoard() = default;

  // Replaces a job's bulletin. When the call returns, the other jobs can read the new text.
  virtual void post(unsigned job, const std::string& text) = 0;
  // The bulletin of each of `jobs`, or nullopt for a job that has none.
  virtual std::vector<std::optional<std::string>> read(const std::vector<unsigned>& jobs) = 0;

  // How often this kind of cache can bear that a job of a small team reads the board.
  virtual std::chrono::milliseconds shortest_interval() const = 0;
};

}  // namespace slipway::cache
