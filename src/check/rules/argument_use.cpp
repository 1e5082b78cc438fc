// Lint rules for a Dockerfile's ARGs. They report an argument that nothing reads (UnusedArg), and an argument
// such as BUILD_DATE that changes in every build but is declared before a RUN (EarlyVolatileArg).
//
// Every ARG of a stage is in the environment, and so in the cache key, of each later RUN.
// A new value therefore reruns those steps, even if no step reads the argument.

#include <set>
#include <utility>

#include "check/matching.hpp"
#include "check/rules/rules.hpp"
#include "plan/arguments.hpp"

namespace slipway::check {
namespace {

// An unused default misleads: a reader takes the value for a setting of the build. A bare name is only
// clutter.
Severity severity_of_unused(const dockerfile::KeyValue& variable) {
  if (variable.value.empty() || variable.value == "\"\"") return Severity::Note;
  return Severity::Warning;
}

// A global argument has an effect only if some instruction reads it, or some stage declares it again.
void check_unused_global_args(const AnalyzedFile& file, Report& report) {
  std::set<std::string> used_names;
  for (const AnalyzedInstruction* instruction : file.all_instructions()) {
    for (const std::string& name : instruction->referenced_variables()) used_names.insert(name);
  }
  for (const AnalyzedStage& stage : file.stages) {
    for (const AnalyzedInstruction& instruction : stage.instructions) {
      for (const dockerfile::KeyValue& variable : instruction.variables()) used_names.insert(variable.key);
    }
  }

  for (const AnalyzedInstruction& instruction : file.global_args) {
    for (const dockerfile::KeyValue& variable : instruction.variables()) {
      const std::string& name = variable.key;
      if (used_names.contains(name) || plan::is_builder_argument(name)) continue;
      report.add(instruction,
                 {.rule = "UnusedArg",
                  .severity = severity_of_unused(variable),
                  .word = name,
                  .message = "no FROM reads " + name + " and no stage declares it, so it has no effect",
                  .remedy = "remove the argument, or add \"ARG " + name + "\" to the stage that needs it"});
    }
  }
}

// Whether common build tools read this variable, even if the Dockerfile never mentions it again.
bool is_read_by_tools(const std::string& name) {
  // Matches "DEBIAN_FRONTEND", "PIP_INDEX_URL" and "USE_CUDA".
  static const Regex kToolPrefix(
      "^(DEBIAN|DEBCONF|PIP|UV|CONDA|CARGO|CMAKE|TORCH|CUDA|NVCC|HIP|S?CCACHE|SETUPTOOLS|USE|LC)_");
  // Matches "CXXFLAGS", "MAX_JOBS", "GPU_ARCHS" and "PYTHONPATH".
  static const Regex kToolSuffix("(FLAGS|JOBS|_ARCHS?|PATH)$");
  return kToolPrefix.matches(name) || kToolSuffix.matches(name) ||
         is_one_of(name, {"CC", "CXX", "TZ", "LANG"});
}

// A summary of the instructions after some point in a stage, including those of the stage's descendants.
struct LaterInstructions {
  std::set<std::string> mentioned_names;
  bool has_run = false;  // whether there is a RUN, or an ONBUILD, whose trigger may be a RUN

  void add(const AnalyzedInstruction& instruction) {
    static const Regex kWord(R"((\w+))");
    if (is_one_of(instruction.keyword(), {"RUN", "ONBUILD"})) has_run = true;

    // A script in any language may read a variable, as in os.environ["NAME"], so any word counts as a use.
    // ARG is the exception, because a declaration must not count as a use of itself.
    const bool is_arg = instruction.keyword() == "ARG";
    const std::vector<std::string> names =
        is_arg ? instruction.referenced_variables() : kWord.capture_all(instruction.text);
    mentioned_names.insert(names.begin(), names.end());
  }

  void merge(LaterInstructions other) {
    // Merging the smaller set into the larger set keeps a long chain of stages from taking quadratic time.
    if (mentioned_names.size() < other.mentioned_names.size()) {
      std::swap(mentioned_names, other.mentioned_names);
    }
    mentioned_names.merge(other.mentioned_names);
    if (other.has_run) has_run = true;
  }
};

void check_arg_is_used(const AnalyzedInstruction& instruction, const dockerfile::KeyValue& variable,
                       const LaterInstructions& later, Report& report) {
  // Many files declare these arguments in every stage. Their values change only together with the base image.
  static const Regex kPlatformArgument("^(TARGET|BUILD)(PLATFORM|OS|ARCH|VARIANT)$");

  const std::string& name = variable.key;
  if (later.mentioned_names.contains(name) || plan::is_builder_argument(name)) return;
  if (kPlatformArgument.matches(name)) return;

  if (!later.has_run) {
    report.add(instruction,
               {.rule = "UnusedArg",
                .severity = severity_of_unused(variable),
                .word = name,
                .message = "no later instruction of this stage uses " + name,
                .remedy = "remove the argument; if a FROM needs it, declare it above the first FROM"});
  } else if (!is_read_by_tools(name)) {
    report.add(instruction,
               {.rule = "UnusedArg",
                .severity = Severity::Note,
                .word = name,
                .message = "no later instruction names " + name + ", yet a new value reruns each later RUN",
                .remedy = "remove the argument, unless a program reads it from the environment"});
  }
}

// Walks the file backwards, so that each ARG is checked against a summary of the instructions in its scope.
void check_unused_stage_args(const AnalyzedFile& file, Report& report) {
  std::vector<LaterInstructions> descendants_by_stage(file.stages.size());
  for (size_t remaining = file.stages.size(); remaining > 0; --remaining) {
    const size_t index = remaining - 1;
    const AnalyzedStage& stage = file.stages[index];
    LaterInstructions later = std::move(descendants_by_stage[index]);

    for (auto instruction = stage.instructions.rbegin(); instruction != stage.instructions.rend();
         ++instruction) {
      later.add(*instruction);
      if (instruction->keyword() != "ARG") continue;
      for (const dockerfile::KeyValue& variable : instruction->variables()) {
        check_arg_is_used(*instruction, variable, later, report);
      }
    }
    if (stage.parent) descendants_by_stage[*stage.parent].merge(std::move(later));
  }
}

// Arguments such as BUILD_DATE are usually meant only for a LABEL, and belong after the last RUN.
void check_volatile_args(const AnalyzedStage& stage, Report& report) {
  const AnalyzedInstruction* last_run = nullptr;
  for (auto instruction = stage.instructions.rbegin(); instruction != stage.instructions.rend();
       ++instruction) {
    if (last_run == nullptr && instruction->keyword() == "RUN") last_run = &*instruction;
    if (last_run == nullptr || instruction->keyword() != "ARG") continue;

    for (const dockerfile::KeyValue& variable : instruction->variables()) {
      const std::string& name = variable.key;
      const bool is_volatile = is_one_of(
          name, {"BUILD_DATE", "BUILD_TIME", "BUILD_TIMESTAMP", "BUILD_NUMBER", "BUILD_ID", "VCS_REF"});
      if (!is_volatile || contains_text(last_run->text, name)) continue;
      report.add(*instruction, {.rule = "EarlyVolatileArg",
                                .word = name,
                                .message = name + " differs in each build, so no RUN after it is ever cached",
                                .remedy = "declare the argument after the last RUN"});
    }
  }
}

}  // namespace

void check_argument_use(const AnalyzedFile& file, Report& report) {
  check_unused_global_args(file, report);
  check_unused_stage_args(file, report);
  for (const AnalyzedStage& stage : file.stages) check_volatile_args(stage, report);
}

}  // namespace slipway::check
