// Weighs a step's hints and mounts against the flags of the build.

#include "engine/schedule/spread_rule.hpp"

#include <algorithm>
#include <variant>

namespace slipway::engine {

bool mounts_credentials(const plan::Run& run) {
  return std::ranges::any_of(run.mounts, [](const plan::Mount& mount) {
    return std::holds_alternative<plan::SecretMount>(mount.what) ||
           std::holds_alternative<plan::SshMount>(mount.what);
  });
}

bool may_spread(const plan::Run& run, const Options& options) {
  // The jobs pass their objects to each other through the compile cache.
  if (!run.caches_compiles || !options.caches_compiles) return false;
  if (run.spread_hint != plan::SpreadHint::None) return run.spread_hint == plan::SpreadHint::Spread;
  // A credential often serves to upload or to deploy, which must happen once.
  return options.spreads_unhinted_steps && !mounts_credentials(run);
}

}  // namespace slipway::engine
