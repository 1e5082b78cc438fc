#pragma once

#include <map>
#include <vector>

#include "build/cache_mounts.hpp"
#include "build/ssh.hpp"
#include "build/step.hpp"

namespace slipway::build {

// The mounts of one RUN: first their part of its key, then, if it runs, the real things.
class RunMounts {
 public:
  RunMounts(const StepContext& context, const std::vector<plan::Mount>& mounts, KeyHasher& key, Facts& facts);

  // What must stay alive while the command runs.
  struct Held {
    std::map<Digest, CacheFolder> caches;
    std::vector<std::unique_ptr<SshRelay>> agents;
  };
  Held attach(Workspace& workspace, const Tasks::Running& task) const;

 private:
  struct Entry {
    const plan::Mount* mount;
    Taken files;  // of a bind mount, or a cache's seed
  };

  void attach_secret(Workspace& workspace, const RootPath& target, const plan::SecretMount& secret) const;
  void attach_agent(Workspace& workspace, const RootPath& target, const plan::SshMount& ssh,
                    Held& held) const;
  std::map<Digest, CacheFolder> acquire_caches(const Tasks::Running& task) const;

  const StepContext& context_;
  std::vector<Entry> entries_;
};

}  // namespace slipway::build
