#pragma once

// The results of compiles in one shared cache, whether the cache is a directory or a repository in a
// registry. store/compile_encoding.hpp describes a result.

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "store/compile_encoding.hpp"

namespace slipway::cache {

// Called for damaged data, which then counts as missing. Must be thread-safe.
using DamageHandler = std::function<void(const Error&)>;

// The functions throw if the cache as a whole fails.
class CompileStorage {
 public:
  using Clock = std::chrono::steady_clock;

  virtual ~CompileStorage() = default;

  // Reading. Thread-safe. All that is returned has been verified.

  // At most store::kResultsPerKey records, the most recent first.
  virtual std::vector<std::string> find_records(const Digest& key) = 0;
  // The result counts as used.
  virtual std::optional<store::EncodedCompile> fetch(const store::CompileId& id) = 0;
  // Makes the next lookup see all that other hosts have published by now. Returns at once.
  virtual void expect_new_results() {}

  // Writing. Only one thread may call these functions.

  // Returns false if the cache lacks the result, as far as a cheap check can tell.
  // Otherwise the result counts as used.
  virtual bool renew(const store::CompileId& id) = 0;
  // May hold the result back until flush().
  virtual void put(const store::EncodedCompile& result) = 0;
  // When flush() should be called, or nullopt if nothing is held back.
  virtual std::optional<Clock::time_point> flush_time() const { return std::nullopt; }
  virtual void flush() {}
};

}  // namespace slipway::cache
