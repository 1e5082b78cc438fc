#pragma once

// Finds the stages of a Dockerfile that the build's targets need, and what each such stage starts from.
// A stage starts from an image, another stage, or a "named context", which is given with --build-context.
//
// A stage may use only the stages above it in the file. One pass from the last stage to the first therefore
// finds every dependency, including those of ONBUILD triggers, and the file's order is a valid build order.
//
// All stage indexes here, including Source::stage, refer to Dockerfile::stages and not to Graph::stages.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/scope.hpp"
#include "plan/stage_names.hpp"

namespace slipway::plan {

struct SourceWithConfig {
  Source source;
  const image::Config* config = nullptr;  // set only for an image that has been looked up
};

// The fields after `is_needed` are meaningful only for a needed stage.
struct StageInfo {
  bool is_needed = false;
  // A named context replaces the whole stage. `base` is then that context, and the instructions are ignored.
  bool is_replaced = false;
  SourceWithConfig base;
  image::Platform platform;
  std::vector<dockerfile::Instruction> triggers;  // the ONBUILD triggers of the base
};

class StageDependencies {
 public:
  // Runs the whole analysis. With a null `resolver`, every stage is needed and no image is looked up.
  // Throws an input error for an unknown target, an invalid FROM, or a use of a later stage.
  StageDependencies(Scope& globals, Resolver* resolver);

  const std::vector<StageInfo>& stages() const { return stages_; }
  const std::vector<size_t>& targets() const { return targets_; }
  const StageNames& names() const { return names_; }

  // The stage, image or context that a name in COPY --from or in a mount refers to.
  SourceWithConfig find_source(const std::string& name);

 private:
  // The steps of the analysis.
  void mark_targets();
  void analyze_stage(size_t stage);
  void resolve_base(size_t stage);
  std::string expand_base_name(size_t stage);
  std::vector<std::string_view> triggers_of(const SourceWithConfig& base) const;
  void parse_triggers(size_t stage);
  void mark_sources_needed(size_t stage, const dockerfile::Instruction& instruction);
  void inherit_platforms();

  // The resolution of names.
  image::Platform requested_platform(size_t stage);
  SourceWithConfig stage_or_its_replacement(size_t stage);
  std::optional<SourceWithConfig> find_named_context(const std::string& name,
                                                     const image::Platform& platform);
  SourceWithConfig find_image_or_context(const std::string& name, const image::Platform& platform);

  // The explanation of errors.
  bool depends_on(size_t stage, size_t dependency) const;
  Error forward_reference_error(size_t stage, size_t source) const;

  Scope& globals_;
  PlanState& state_;
  const std::vector<dockerfile::Stage>& parsed_stages_;
  Resolver* resolver_;
  StageNames names_;
  std::vector<StageInfo> stages_;
  std::vector<size_t> targets_;

  // The resolver's answers, by platform and name. Each SourceWithConfig::config points into these maps.
  std::map<std::string, std::optional<ResolvedSource>> context_cache_;
  std::map<std::string, ResolvedSource> image_cache_;
};

}  // namespace slipway::plan
