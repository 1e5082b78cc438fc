#pragma once

// Applies the instructions of one Dockerfile stage, in order, to the stage's image config, steps and
// variables. A step is an instruction that may change files. Steps are only recorded here, and are run later.

#include <map>
#include <string>
#include <vector>

#include "plan/steps.hpp"

namespace slipway::plan {

enum class InstructionOrigin {
  Dockerfile,      // the stage's own instruction
  OnbuildTrigger,  // an ONBUILD trigger of the stage's base
};

class StageBuilder {
 public:
  // `stage` must already have its base, and a copy of the base's config.
  // All arguments must outlive the builder.
  StageBuilder(Stage& stage, Scope& scope, const image::Platform& platform, const SourceFinder& find_source);

  // Throws an input error, with the instruction's source location, if the instruction is invalid.
  void add(const dockerfile::Instruction& instruction, InstructionOrigin origin);

 private:
  // Instructions that add a step.
  void apply(const dockerfile::Run& run);
  void apply(const dockerfile::Copy& copy);
  void apply(const dockerfile::Workdir& workdir);

  // Instructions that change only the config or the variables.
  void apply(const dockerfile::Env& env);
  void apply(const dockerfile::Label& label);
  void apply(const dockerfile::Arg& arg);
  void apply(const dockerfile::Cmd& cmd);
  void apply(const dockerfile::Entrypoint& entrypoint);
  void apply(const dockerfile::Healthcheck& healthcheck);
  void apply(const dockerfile::Expose& expose);
  void apply(const dockerfile::Volume& volume);
  void apply(const dockerfile::Shell& shell);
  void apply(const dockerfile::User& user);
  void apply(const dockerfile::StopSignal& stop_signal);
  void apply(const dockerfile::Maintainer& maintainer);
  void apply(const dockerfile::Onbuild& onbuild);

  // Appends a history entry that has no layer.
  void add_history(std::string created_by);
  // Appends a step, and a history entry for the step's layer.
  void add_step(decltype(Step::action) action, std::string created_by);

  std::vector<dockerfile::KeyValue> expand_pairs(const std::vector<dockerfile::KeyValue>& pairs);
  void set_env(const std::string& name, const std::string& value);
  void require_native_platform();
  InstructionContext context() const;

  Stage& stage_;
  image::Config& config_;
  Scope& scope_;
  const image::Platform& platform_;
  const SourceFinder& find_source_;
  std::map<std::string, size_t> env_indexes_;  // the index of each variable in config_.env
  bool stage_has_cmd_ = false;                 // whether this stage, and not just its base, has had a CMD

  // The instruction that add() is applying.
  const dockerfile::Instruction* instruction_ = nullptr;
  InstructionOrigin origin_ = InstructionOrigin::Dockerfile;
};

}  // namespace slipway::plan
