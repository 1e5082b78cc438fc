#include "engine/run/launch.hpp"

#include "base/environment.hpp"
#include "base/text.hpp"

namespace slipway::engine {

Launch::Launch(LowerDirectoryCache& lower_cache, const site::Settings& settings, const Options& options,
               const RunSpec& spec, const fs::path& directory, const LaunchExtras& extras, const Print& print)
    : directory_(directory),
      workspace_(lower_cache, spec.snapshot, spec.snapshot->tree(lower_cache.store()), spec.process,
                 directory) {
  for (const std::string& entry : extras.env) {
    const Cut variable = cut(entry, '=');
    workspace_.set_variable(variable.before, variable.after.value_or(""));
  }
  workspace_.apply(settings);
  held_mounts_ = attach_mounts(spec, workspace_, lower_cache.store(), options, print);
  for (const sandbox::Mount& mount : extras.mounts) workspace_.mount(mount);

  container_ = workspace_.container();
  for (const uint32_t group : extras.groups) container_.user.groups.push_back(group);
}

sandbox::Usage Launch::run(sandbox::Governor& governor, const sandbox::OomRetryPolicy& retry_policy,
                           const Print& output, const std::function<void(unsigned)>& paused) {
  // Other steps may be waiting for a locked cache mount, so the locks are released as soon as the command
  // ends.
  const HeldMounts held_while_running = std::move(held_mounts_);
  return governor.run(container_, retry_policy, output, paused);
}

int Launch::run_attached() { return sandbox::run_attached(container_); }

image::NodePtr Launch::read_result(const Digest& salt) {
  return workspace_.mount_points().absorb(directory_ / Workspace::kUpper, salt);
}

}  // namespace slipway::engine
