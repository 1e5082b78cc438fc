#pragma once

#include "engine/options.hpp"
#include "engine/run/cache_mounts.hpp"
#include "engine/run/ssh.hpp"
#include "engine/run/workspace.hpp"
#include "store/encoding.hpp"

namespace slipway::engine {

// A RUN with all that it takes from elsewhere in the store, so that another process can run it. It names
// secrets, but holds none.
struct RunSpec {
  struct Mount {
    plan::Mount written;   // its sources mean nothing here
    store::DiffRef files;  // wrapped: of a bind mount, or a cache's seed
    Digest identity;       // of a cache
  };

  store::SnapshotPtr snapshot;
  ProcessSpec process;
  std::vector<Mount> mounts;  // each after the one that it lies in

  void encode(store::Encoder& out) const;
  // The snapshot's image must have been unpacked.
  static RunSpec decode(store::Decoder& in);
};

// What must stay alive while a spec's command runs.
struct HeldMounts {
  std::map<Digest, CacheDirectory> caches;
  std::vector<std::unique_ptr<SshRelay>> agents;
};

// Gives a workspace the spec's mounts. It may wait for a locked cache, and then says so to `print`.
HeldMounts attach_mounts(const RunSpec& spec, Workspace& workspace, store::Store& store,
                         const Options& options, const std::function<void(std::string_view)>& print);

}  // namespace slipway::engine
