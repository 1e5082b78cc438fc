// Sets up one container from the description of a command, runs it, and reads the files that it left.

#include "engine/run/launch.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "engine/run/container_builder.hpp"

namespace slipway::engine {

Launch::Launch(LowerDirectoryCache& lower_cache, const site::Settings& settings, const Options& options,
               const RunSpec& spec, const fs::path& directory, const LaunchExtras& extras, const Print& print)
    : directory_(directory) {
  store::Store& store = lower_cache.store();
  const image::NodePtr tree = spec.snapshot->tree(store);
  builder_ = std::make_unique<ContainerBuilder>(lower_cache, spec.snapshot, tree, spec.process, directory);

  builder_->set_variables(extras.env);
  builder_->apply_site_settings(settings);
  held_mounts_ = attach_mounts(spec, *builder_, store, options, print);
  for (const sandbox::Mount& mount : extras.mounts) builder_->mount(mount);

  container_ = builder_->finish();
  container_.compile_caching = extras.compile_caching;
  container_.tracks_reads = extras.tracks_reads;
  for (const uint32_t group : extras.groups) container_.user.groups.push_back(group);
}

Launch::~Launch() = default;

sandbox::Usage Launch::run(sandbox::Governor& governor, const sandbox::OomRetryPolicy& retry_policy,
                           const Print& output, const std::function<void(unsigned)>& paused) {
  // Other steps may be waiting for a locked cache mount, so the locks are released when the command ends.
  const HeldMounts held_while_running = std::move(held_mounts_);
  sandbox::Usage usage;
  try {
    usage = governor.run(container_, retry_policy, output, paused);
  } catch (const Error& error) {
    if (error.fault() != Fault::Interrupted) throw;
    // An interrupted command's files can be resumed too, and so need an inventory.
    const StopSource never_stopped(StopSource::FirstSignal::IsIgnored);
    const StopScope uninterrupted(&never_stopped);
    builder_->upper_inventory().try_take();
    throw;
  }

  // The command has ended, so --fail-fast must not throw its result away.
  const StopScope only_signals_interrupt(nullptr);
  builder_->require_unchanged_lower_directories();
  // The files of a failed command stay in the store, where other programs may damage them.
  if (usage.oom || usage.ending.status != 0) builder_->upper_inventory().try_take();
  return usage;
}

int Launch::run_attached() { return sandbox::run_attached(container_); }

image::NodePtr Launch::read_result(const Digest& salt) {
  return mount_points().read_result(directory_ / kUpperDirectory, salt);
}

MountPoints& Launch::mount_points() { return builder_->mount_points(); }

}  // namespace slipway::engine
