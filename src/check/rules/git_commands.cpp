// The part of the lint rule MovingRef that reports `git clone` and `git checkout` of a branch.

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/addresses.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

// As in `git clone $REPOSITORY` and `git clone https://example.org/$FORK/a.git`.
bool clones_variable_repository(const ShellCommand& clone) {
  for (const ShellWord& word : clone.words) {
    if (contains_text(word.text, "://")) return contains_text(word.written, "$");
  }
  return false;
}

// Whether `ref` is a project's main branch, and comes from a variable.
bool is_main_branch_by_default(const std::string& ref, const ShellCommand& command) {
  if (!is_one_of(ref, {"main", "master", "dev", "develop"})) return false;
  for (const ShellWord& word : command.words) {
    if (word.text == ref || word.text == "--branch=" + ref) return contains_text(word.written, "$");
  }
  return false;
}

// Follows the git commands of one stage.
// A clone without a ref is fine if a checkout follows, even in a later RUN. Clones and checkouts are only
// counted, and are not matched by their directories.
class GitCommandChecker {
 public:
  explicit GitCommandChecker(Report& report) : report_(report) {}

  void check(const AnalyzedStage& stage) {
    for (const AnalyzedInstruction& instruction : stage.instructions) {
      for (const ShellCommand& command : instruction.commands) {
        if (command.program() == "git") check_git_command(instruction, command);
      }
    }
    if (cloning_instruction_ == nullptr) return;

    // A child stage may still do the checkout, unless the cloning step has already gone on to use the clone.
    const bool step_ends_with_git = cloning_instruction_->commands.back().program() == "git";
    if (!stage.has_children || !step_ends_with_git) report_unpinned_clones();
  }

 private:
  void check_git_command(const AnalyzedInstruction& instruction, const ShellCommand& command) {
    const std::vector<ShellWord> operands = command.operands({"-C", "-c", "-b", "-B", "--depth"});
    if (operands.empty()) return;
    const ShellWord& subcommand = operands.front();

    // With "--", as in `git checkout -- file`, the command restores files and does not move HEAD.
    const bool is_checkout = is_one_of(subcommand.text, {"checkout", "switch", "reset"}) &&
                             operands.size() > 1 && !command.has_word("--");
    std::string ref;
    if (subcommand.text == "clone") {
      repository_is_variable_ = clones_variable_repository(command);
      ref =
          command.option_value("-b") + command.option_value("--branch") + command.option_value("--revision");
      // One RUN may clone several repositories before it checks any of them out. Clones that still lack a
      // checkout are therefore reported only when a later RUN clones again, or when the stage ends.
      if (cloning_instruction_ != &instruction) report_unpinned_clones();
      if (ref.empty() && !command.has_word("--no-checkout")) {
        cloning_instruction_ = &instruction;
        ++unpinned_clones_;
      }
    } else if (is_checkout) {
      ref = operands[1].text;
      if (unpinned_clones_ > 0) --unpinned_clones_;
    }
    if (ref.empty() || is_pinned_ref(ref)) return;

    // If the repository and the branch are both variables, the user of the file chooses what to build.
    const bool is_example = repository_is_variable_ && is_main_branch_by_default(ref, command);
    // A ref that comes from a variable does not appear in the text.
    report_.add(instruction, {.rule = "MovingRef",
                              .severity = is_example ? Severity::Note : Severity::Warning,
                              .word = contains_text(instruction.text, ref) ? ref : subcommand.written,
                              .message = "the ref " + quote(ref) + " seems to be a branch, which moves",
                              .remedy = "name a commit or a release"});
  }

  // Reports the clones that no checkout has followed, and forgets them.
  void report_unpinned_clones() {
    if (unpinned_clones_ > 0) {
      report_.add(*cloning_instruction_, {.rule = "MovingRef",
                                          .word = "clone",
                                          .message = "this clone takes whatever the default branch holds",
                                          .remedy = "check out a commit or a release"});
    }
    cloning_instruction_ = nullptr;
    unpinned_clones_ = 0;
  }

  Report& report_;
  const AnalyzedInstruction* cloning_instruction_ = nullptr;  // the latest RUN that cloned without a ref
  bool repository_is_variable_ = false;                       // of the latest clone
  int unpinned_clones_ = 0;  // the clones of that RUN that still lack a checkout
};

}  // namespace

void check_git_commands(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedStage& stage : file.stages) GitCommandChecker(report).check(stage);
}

}  // namespace slipway::check
