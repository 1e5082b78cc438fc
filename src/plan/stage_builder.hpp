#pragma once

#include <map>
#include <string>

#include "plan/steps.hpp"

namespace slipway::plan {

enum class Author { File, Trigger };

// Applies instructions, one after the other, to a stage's config, steps and variables.
class StageBuilder {
 public:
  // `stage` has its base and the base's config. All the arguments outlive the builder.
  StageBuilder(Stage& stage, Scope& scope, const image::Platform& platform, const SourceFinder& find_source);

  void add(const dockerfile::Instruction& instruction, Author author);

 private:
  void apply(const dockerfile::Run& run);
  void apply(const dockerfile::Copy& copy);
  void apply(const dockerfile::Workdir& workdir);
  void apply(const dockerfile::Env& env);
  void apply(const dockerfile::Label& label);
  void apply(const dockerfile::Arg& arg);
  void apply(const dockerfile::Cmd& cmd);
  void apply(const dockerfile::Entrypoint& entrypoint);
  void apply(const dockerfile::Healthcheck& check);
  void apply(const dockerfile::Expose& expose);
  void apply(const dockerfile::Volume& volume);
  void apply(const dockerfile::Shell& shell);
  void apply(const dockerfile::User& user);
  void apply(const dockerfile::StopSignal& stop);
  void apply(const dockerfile::Maintainer& maintainer);
  void apply(const dockerfile::Onbuild& onbuild);

  std::vector<dockerfile::Pair> expanded(const std::vector<dockerfile::Pair>& pairs);
  void set_env(const std::string& name, const std::string& value);
  void require_native_platform();
  InstructionContext here() const { return {scope_, instruction_->written, config_, find_source_}; }
  void record(std::string created_by);
  void add_step(decltype(Step::action) action, std::string created_by);

  Stage& stage_;
  image::Config& config_;
  Scope& scope_;
  const image::Platform& platform_;
  const SourceFinder& find_source_;
  std::map<std::string, size_t> env_positions_;
  bool has_own_cmd_ = false;

  const dockerfile::Instruction* instruction_ = nullptr;
  Author author_ = Author::File;
};

}  // namespace slipway::plan
