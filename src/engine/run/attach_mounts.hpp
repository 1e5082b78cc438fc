#pragma once

// Turns the --mount flags of a RUN into the mounts of its container.
// Only the class Launch, which starts containers, uses this file.

#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "engine/options.hpp"
#include "engine/run/cache_mounts.hpp"
#include "engine/run/run_spec.hpp"
#include "engine/run/ssh.hpp"

namespace slipway::engine {

class ContainerBuilder;

// The resources behind the mounts, which must stay alive while the command runs.
struct HeldMounts {
  std::map<Digest, CacheDirectory> caches;  // by the digest that names each cache mount
  std::vector<std::unique_ptr<SshRelay>> ssh_relays;
};

// Adds the spec's mounts to the builder. Throws if a required secret or SSH agent is not in `options`.
// The function may have to wait for a locked cache mount, and then says so through `print`.
HeldMounts attach_mounts(const RunSpec& spec, ContainerBuilder& builder, store::Store& store,
                         const Options& options, const std::function<void(std::string_view)>& print);

}  // namespace slipway::engine
