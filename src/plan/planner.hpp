#pragma once

// The planner turns a parsed Dockerfile and the build's options into a build graph: a list of stages, each
// with its steps, in which variables are expanded and names are resolved.
// The planner does no I/O. A Resolver supplies what the planner needs to know about images and contexts.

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
// A process that builds one stage on another machine gets exactly these options, and so plans the same graph.
struct Options {
  // The names of the stages to build. With no name, the file's last stage is built.
  // Every target gets `labels` and `platform`. The first target is the main target, which TARGETSTAGE names.
  std::vector<std::string> targets;
  std::map<std::string, std::string> build_args;
  std::map<std::string, std::string> labels;
  image::Platform platform = image::Platform::host();
  bool no_cache = false;                  // --no-cache
  std::set<std::string> no_cache_stages;  // --no-cache-filter
  Network network = Network::Default;     // for each RUN that has no --network flag
  std::vector<HostEntry> extra_hosts;     // --add-host
  ProcessLimits limits;                   // --shm-size and --ulimit

  // Empty for the file's last stage.
  std::string main_target() const { return targets.empty() ? "" : targets.front(); }
};

// The image or build context that a name in FROM, COPY --from or a mount refers to.
struct ResolvedSource {
  std::string id;                       // becomes Source::name in the graph
  std::optional<image::Config> config;  // set for an image, and unset for a plain file tree
};

// Looks up images and named contexts for the planner.
// If a function throws an Error, the planner adds the location of the instruction that uses the name.
class Resolver {
 public:
  virtual ~Resolver() = default;

  // The replacement that --build-context gives for a stage or an image. Returns nullopt if there is none.
  virtual std::optional<ResolvedSource> named_context(const std::string& name,
                                                      const image::Platform& platform) = 0;
  // Throws if the image cannot be found.
  virtual ResolvedSource image(const std::string& name, const image::Platform& platform) = 0;
};

// Plans the targets and the stages that they need. The resolver is not asked about any other stage.
// Throws an input error, with a source location, for an invalid instruction.
Graph make_graph(const dockerfile::Dockerfile& file, const Options& options, Resolver& resolver);

// Plans every stage without looking up any image, for `slipway check`.
// Throws an input error for a file that could never build. If a build argument or the base image could
// still make an instruction valid, the problem is only a warning. The graph then lacks that instruction.
Graph validate(const dockerfile::Dockerfile& file, const Options& options);

// The options of the file's "# check=" line, unless the build argument BUILDKIT_DOCKERFILE_CHECK is given,
// whose value then replaces them.
dockerfile::CheckDirective effective_check_directive(const dockerfile::Dockerfile& file,
                                                     const Options& options);

}  // namespace slipway::plan
