#pragma once

// Which stages the target needs, and what each starts from.
//
// A stage may use only the stages above it. So one walk from the target upwards finds all that is needed,
// the sources of ONBUILD triggers included, and the order of the file is an order to build in.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/scope.hpp"

namespace slipway::plan {

// The start of a stage, or what a name stands for. Source::stage counts the stages of the file.
struct Start {
  Source source;
  const image::Config* config = nullptr;  // of an image, if it is known
};

class Outline {
 public:
  struct Node {
    bool needed = false;
    bool replaced =
        false;  // a named context stands in for it: `start` is that, and its instructions are dropped
    Start start;
    image::Platform platform;
    std::vector<dockerfile::Instruction> triggers;
  };

  // Without a resolver, all stages are needed and no image is known.
  Outline(Scope& globals, Resolver* resolver);

  const std::vector<Node>& nodes() const { return nodes_; }
  // Indexes into nodes().
  const std::vector<size_t>& targets() const { return targets_; }
  // The name that the graph gives the stage.
  std::string name_of(size_t stage) const;
  // What a name in --from or in a mount stands for.
  Start find_source(const std::string& name);

 private:
  size_t find_target(const std::string& target) const;
  std::optional<size_t> find_stage(const std::string& name) const;
  std::optional<size_t> find_parent(const std::string& name, size_t child) const;
  image::Platform platform_of(size_t stage);
  std::optional<Start> named_context(const std::string& name, const image::Platform& platform);
  std::optional<Start> replacement_of(size_t stage);
  Start find_outside(const std::string& name, const image::Platform& platform);
  void find_start(size_t stage);
  void read_triggers(size_t stage);
  void need_sources(size_t stage, const dockerfile::Instruction& instruction);
  bool uses(size_t stage, size_t other) const;
  Error used_too_early(size_t stage, size_t source) const;

  Scope& globals_;
  Planning& planning_;
  const std::vector<dockerfile::Stage>& stages_;
  Resolver* resolver_;
  std::vector<Node> nodes_;
  std::vector<size_t> targets_;
  std::map<std::string, std::vector<size_t>> by_name_;
  std::map<std::string, std::optional<ResolvedSource>>
      contexts_;  // the resolver's answers, by name and platform
  std::map<std::string, ResolvedSource> images_;
};

}  // namespace slipway::plan
