#pragma once

// The one place where a container is set up and started.
// Every RUN, `slipway shell` and `slipway run` all go through a Launch.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/options.hpp"
#include "engine/run/attach_mounts.hpp"
#include "engine/run/lower_directory_cache.hpp"
#include "engine/run/mount_points.hpp"
#include "engine/run/run_spec.hpp"
#include "sandbox/governor.hpp"
#include "site/settings.hpp"

namespace slipway::engine {

class ContainerBuilder;

// What a container gets in addition to its RunSpec. A RunSpec is saved to disk, and these extras are not.
struct LaunchExtras {
  std::vector<std::string> env;  // "NAME=value"; may hold passwords
  std::vector<sandbox::Mount> mounts;
  std::vector<uint32_t> groups;  // more groups for the container's user
  sandbox::CompileCaching compile_caching;
  bool tracks_reads = false;
};

// One container, ready to run once.
class Launch {
 public:
  using Print = std::function<void(std::string_view)>;

  // `directory` is an empty directory under Store::local(). The files that the command writes go there.
  // The constructor may have to wait for a locked cache mount, and then says so through `print`.
  Launch(LowerDirectoryCache& lower_cache, const site::Settings& settings, const Options& options,
         const RunSpec& spec, const fs::path& directory, const LaunchExtras& extras, const Print& print);
  ~Launch();

  // Runs the command within the build's memory budget. `governor` pauses processes when memory is short, and
  // `paused` is told how many are paused. `retry_policy` limits how many large processes run at a time.
  // `output` receives what the command prints.
  sandbox::Usage run(sandbox::Governor& governor, const sandbox::OomRetryPolicy& retry_policy,
                     const Print& output, const std::function<void(unsigned)>& paused);
  // Runs the command on this process's standard streams, and returns the exit status.
  int run_attached();

  // The root file system as the command left it. `salt` must be unique to the step, and keeps the ids of the
  // step's hard links apart from those of other steps.
  image::NodePtr read_result(const Digest& salt);
  // What another process needs in order to read the command's files after a failure.
  MountPoints& mount_points();

 private:
  fs::path directory_;
  std::unique_ptr<ContainerBuilder> builder_;
  HeldMounts held_mounts_;
  sandbox::Container container_;
};

}  // namespace slipway::engine
