#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dockerfile/dockerfile.hpp"
#include "image/config.hpp"
#include "plan/graph.hpp"

namespace slipway::plan {

struct Options {
  std::string target;  // empty is the last stage
  std::map<std::string, std::string> build_args;
  std::map<std::string, std::string> labels;  // added to the target
  image::Platform platform = image::Platform::host();
};

// What a name in FROM, COPY --from or a mount stands for, when it is not a stage.
struct Origin {
  std::string id;                       // goes into Source::name
  std::optional<image::Config> config;  // set for an image; unset for a plain tree of files
};

// The planner's only window on the world. Its errors get the place of the instruction that asked.
class Resolver {
 public:
  virtual ~Resolver() = default;
  // What --build-context gave for this name of a stage or an image, if anything.
  virtual std::optional<Origin> named_context(const std::string& name, const image::Platform& platform) = 0;
  virtual Origin image(const std::string& name, const image::Platform& platform) = 0;
};

// Asks the resolver only about what the target needs.
Graph make_graph(const dockerfile::Dockerfile& file, const Options& options, Resolver& resolver);

// Plans every stage with no resolver, and throws for what could never build. A fault that depends on an
// argument with no value, or on a base image, is a warning.
Graph validate(const dockerfile::Dockerfile& file, const Options& options);

// The file's check directive, or the build argument that takes its place.
dockerfile::Checks checks_of(const dockerfile::Dockerfile& file, const Options& options);

}  // namespace slipway::plan
