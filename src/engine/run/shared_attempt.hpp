#pragma once

// Carries the files of a RUN that has failed in a cluster job to other hosts, for `slipway shell` and
// --resume. attempt.hpp explains "attempts". A job's own store is on its node, so the files go through the
// shared cache.
//
// The cache has one such entry for each stage of a project, which holds the stage's latest failure.

#include <optional>
#include <string>

#include "cache/shared_cache.hpp"
#include "engine/engine.hpp"
#include "engine/run/attempt.hpp"

namespace slipway::engine {

struct SharedAttempt {
  StepPlace place;
  StepIdentity identity;
  // Its snapshot is the clean start. The content of files is fetched when it is needed.
  RunSpec spec;
  store::SnapshotPtr end;  // the clean start, with what the command has changed on top
  double cost = 0;
  int64_t start_time = 0;

  static Digest entry_name(const std::string& project, const std::string& stage);
  static std::optional<SharedAttempt> find(store::Store& store, cache::SharedCache& cache,
                                           const Digest& name);
};

// Publishes an attempt, unless another job of the team publishes its own. `clean_spec` is the attempt's
// spec without the files of a resumed attempt, and without private variables. Returns the name of the entry.
Digest share_attempt(Engine& engine, const Attempt& attempt, const RunSpec& clean_spec);

// Call when the step has succeeded.
void withdraw_shared_attempt(cache::SharedCache& cache, const Digest& name);

}  // namespace slipway::engine
