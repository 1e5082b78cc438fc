#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/host_entry.hpp"
#include "dockerfile/dockerfile.hpp"
#include "image/config.hpp"
#include "plan/graph.hpp"

namespace slipway::plan {

// Everything on the command line that decides which steps a build has, and what their cache keys are.
// A worker on another machine gets exactly these options, and therefore plans the same graph.
struct Options {
  // The names of the stages to build. With no name, the file's last stage is built.
  // The first target is the main target: TARGETSTAGE names it, and it gets `labels` and `platform`.
  std::vector<std::string> targets;
  std::map<std::string, std::string> build_args;
  std::map<std::string, std::string> labels;
  image::Platform platform = image::Platform::host();
  bool no_cache = false;                  // --no-cache
  std::set<std::string> no_cache_stages;  // --no-cache-filter
  Network network = Network::Default;     // for each RUN that has no --network flag
  std::vector<HostEntry> extra_hosts;     // --add-host

  // Empty for the file's last stage.
  std::string main_target() const { return targets.empty() ? "" : targets.front(); }
};

// What a name in FROM, COPY --from or a mount stands for, when it is not a stage.
struct ResolvedSource {
  std::string id;                       // goes into Source::name
  std::optional<image::Config> config;  // set for an image; unset for a plain tree of files
};

// The planner's only window on the world. Its errors get the place of the instruction that asked.
class Resolver {
 public:
  virtual ~Resolver() = default;
  // What --build-context gave for this name of a stage or an image, if anything.
  virtual std::optional<ResolvedSource> named_context(const std::string& name,
                                                      const image::Platform& platform) = 0;
  virtual ResolvedSource image(const std::string& name, const image::Platform& platform) = 0;
};

// Asks the resolver only about what the target needs.
Graph make_graph(const dockerfile::Dockerfile& file, const Options& options, Resolver& resolver);

// Plans every stage with no resolver, and throws for what could never build. A fault that depends on an
// argument with no value, or on a base image, is a warning.
Graph validate(const dockerfile::Dockerfile& file, const Options& options);

// The file's check directive, or the build argument that takes its place.
dockerfile::Checks checks_of(const dockerfile::Dockerfile& file, const Options& options);

}  // namespace slipway::plan
