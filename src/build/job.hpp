#pragma once

#include "build/cache_mounts.hpp"
#include "build/options.hpp"
#include "build/ssh.hpp"
#include "build/workspace.hpp"
#include "store/encoding.hpp"

namespace slipway::build {

// A RUN with all that it takes from elsewhere in the store, so that another process can run it. It names
// secrets, but holds none.
struct Job {
  struct Mount {
    plan::Mount written;   // its sources mean nothing here
    store::DiffRef files;  // wrapped: of a bind mount, or a cache's seed
    Digest identity;       // of a cache
  };

  store::SnapshotPtr snapshot;
  Process process;
  std::vector<Mount> mounts;  // each after the one that it lies in

  void encode(store::Encoder& out) const;
  // The snapshot's image must have been unpacked.
  static Job decode(store::Decoder& in);
};

// What must stay alive while a job's command runs.
struct Attached {
  std::map<Digest, CacheFolder> caches;
  std::vector<std::unique_ptr<SshRelay>> agents;
};

// Gives a workspace the job's mounts. It may wait for a locked cache, and then says so to `print`.
Attached attach_mounts(const Job& job, Workspace& workspace, store::Store& store, const Options& options,
                       const std::function<void(std::string_view)>& print);

}  // namespace slipway::build
