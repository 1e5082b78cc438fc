#pragma once

// The input of the linter's rules: a Dockerfile in which each instruction is paired with its "step", if any.
// A step is the planner's form of a RUN, COPY, ADD or WORKDIR, with variables and stage names resolved.
// A rule reads the parsed form to see what the user wrote, and the planned form to see expanded values.
// These structs point into the Dockerfile and the graph, which must outlive them.

#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "check/shell_command.hpp"
#include "plan/planner.hpp"

namespace slipway::check {

struct AnalyzedInstruction {
  const dockerfile::InstructionSource* written = nullptr;
  const dockerfile::Action* action = nullptr;  // null for FROM
  const plan::Step* step = nullptr;            // null if the instruction adds no step
  std::string text;                            // the instruction and its heredocs, without comment lines
  std::vector<ShellCommand> commands;          // empty unless the instruction is a RUN
  // If a heredoc of the RUN is the script of a shell, the index in `commands` of the heredoc's first command.
  std::optional<size_t> heredoc_script_start;

  int line() const { return written->place.line; }
  const std::string& keyword() const { return written->keyword; }

  // The parsed instruction, such as a dockerfile::Run. Null if the instruction has another type.
  template <class Parsed>
  const Parsed* parsed() const {
    return action == nullptr ? nullptr : std::get_if<Parsed>(action);
  }

  // The action of the step, such as a plan::Run. Null if there is no step of that type.
  template <class Planned>
  const Planned* planned() const {
    return step == nullptr ? nullptr : std::get_if<Planned>(&step->action);
  }

  // The variables that an ENV sets or an ARG declares, unexpanded. Empty for other instructions.
  // For an ARG, `has_equals` tells whether the argument has a default.
  std::vector<dockerfile::KeyValue> variables() const;
  // The name in each $NAME and ${NAME...} in `text`.
  std::vector<std::string> referenced_variables() const;
  // The URLs in `text`, and the git addresses of the form git@host:path.
  std::vector<std::string> urls() const;
  // The heredocs of a RUN, COPY or ADD.
  const std::vector<dockerfile::Heredoc>& heredocs() const;
};

struct AnalyzedStage {
  const plan::Stage* planned = nullptr;
  AnalyzedInstruction from;
  std::vector<AnalyzedInstruction> instructions;

  std::string base_image;  // the image below the stage and its ancestors; empty if there is no known image
  std::optional<size_t> parent;    // the index of the stage that FROM names, if FROM names a stage
  bool has_children = false;       // whether any stage has this stage as its parent
  bool is_in_final_image = false;  // whether this stage is the target, or an ancestor of the target
};

struct AnalyzedFile {
  std::vector<AnalyzedInstruction> global_args;
  std::vector<AnalyzedStage> stages;    // a parent always comes before its children
  std::set<std::string> context_names;  // names that refer to build contexts, and not to images

  // Every instruction, including FROM and the global ARGs, in the order of the file.
  std::vector<const AnalyzedInstruction*> all_instructions() const;
};

// `all_stages` must be the result of plan::validate() for `file`, which plans every stage.
// `target` names the stage that becomes the final image. An empty `target` means the last stage.
AnalyzedFile analyze(const dockerfile::Dockerfile& file, const plan::Graph& all_stages,
                     const std::string& target);

}  // namespace slipway::check
