// A layer never changes once its step has ended. Removing a file in a later step only hides the file.
// Changing a file's owner or mode in a later step stores a second copy of the whole file.
// To report these two mistakes, the rules must guess which files come from an earlier layer.
// Many files are removed for the effect, so a removal is a warning only if the files are probably large.

#include "check/rules/late_changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "check/matching.hpp"

namespace slipway::check {
namespace {

// Checks one RUN against the layers below it.
class RunWasteChecker {
 public:
  RunWasteChecker(const AnalyzedStage& stage, const AnalyzedInstruction& instruction, const plan::Run& run,
                  const LayerContents& earlier_layers, Report& report)
      : instruction_(instruction),
        run_(run),
        earlier_layers_(earlier_layers),
        report_(report),
        severity_(stage.is_in_final_image ? Severity::Warning : Severity::Note),
        is_housekeeping_step_(std::ranges::all_of(instruction.commands, is_housekeeping)),
        working_directory_(run.directory) {}

  // Returns what the step adds to the image.
  LayerContents check() {
    for (const ShellCommand& command : instruction_.commands) {
      const std::string program = command.program();
      const std::vector<ShellWord> operands = command.operands();
      if (program == "cd" && !operands.empty()) change_directory(operands.front().text);
      if (program == "rm") check_file_removal(operands);
      if (command.is_package_manager()) {
        check_package_changes(command, operands);
        check_cache_cleaning(command);
      }
      check_recursive_change(command, recursively_changed_paths(command, operands));
      record_outputs(command);
    }
    if (late_removal_) report_.add(instruction_, *late_removal_);
    return std::move(this_layer_);
  }

 private:
  // After `cd $DIR`, relative paths resolve below a placeholder, and so match no real path.
  void change_directory(const std::string& argument) {
    working_directory_ = resolve_argument(argument, working_directory_).value_or(RootPath("/unknown"));
  }

  void record_outputs(const ShellCommand& command) {
    for (const std::string& output : output_paths(command)) {
      const std::optional<RootPath> path = resolve_argument(output, working_directory_);
      if (!path || *path == working_directory_) continue;
      this_layer_.add_path(*path);
      if (is_download(command)) this_layer_.add_large_path(*path);
    }
  }

  bool is_mounted(const RootPath& path) const {
    return std::ranges::any_of(run_.mounts,
                               [&](const plan::Mount& mount) { return mount.target.contains(path); });
  }

  // A "housekeeping" step has only commands such as `rm`, `chmod` and `apt-get clean`. Such a step adds no
  // files, so any file that the step touches must be in an earlier layer.
  bool is_in_earlier_layer(const ShellWord& argument) const {
    const std::optional<RootPath> path = resolve_argument(argument.text, working_directory_);
    if (!path) return is_housekeeping_step_;
    if (this_layer_.overlaps(*path) || earlier_layers_.empty_directories.contains(*path)) return false;
    if (is_mounted(*path)) return false;
    return is_housekeeping_step_ || earlier_layers_.overlaps(*path);
  }

  void check_file_removal(const std::vector<ShellWord>& operands) {
    // Matches the usual cleanup after an install: "/var/lib/apt/lists/*", "/tmp/*" or "/root/.cache".
    static const Regex kTemporaryFiles(R"(^/(var/|tmp/\*|root/\.cache))");

    for (const ShellWord& operand : operands) {
      const bool is_own_cleanup = !is_housekeeping_step_ && kTemporaryFiles.matches(operand.text);
      if (seems_small(operand.text) || is_own_cleanup || !is_in_earlier_layer(operand)) continue;

      const bool is_large = is_probably_large(operand.text);
      if (!is_large && !is_housekeeping_step_ && !covers_known_path(operand.text)) continue;
      note_late_removal(operand.written, quote(operand.text), is_large);
    }
  }

  // A step that builds something may itself have made any other file that the step removes from an earlier
  // tree.
  bool covers_known_path(const std::string& argument) const {
    const std::optional<RootPath> path = resolve_argument(argument, working_directory_);
    return path && any_lies_within(earlier_layers_.paths, *path);
  }

  bool is_probably_large(const std::string& argument) const {
    static const Regex kSomeEntries(R"([*?][^/]|[^/][*?])");  // matches "a/*.o", but not "a/*"

    if (is_archive(argument) || (is_housekeeping_step_ && is_cache_or_build_tree(argument))) return true;
    const std::optional<RootPath> path = resolve_argument(argument, working_directory_);
    if (!path || kSomeEntries.matches(argument)) return false;
    if (any_lies_within(earlier_layers_.large_paths, *path)) return true;
    return is_housekeeping_step_ && any_contains(earlier_layers_.large_paths, *path);
  }

  // Records the packages that the command installs, or checks the packages that the command removes.
  void check_package_changes(const ShellCommand& command, const std::vector<ShellWord>& operands) {
    const bool is_removal = command.has_any_word({"remove", "purge", "uninstall", "del"});
    for (const ShellWord& operand : operands) {
      const std::string& package = operand.text;
      const bool is_subcommand =
          is_one_of(package, {"pip", "install", "add", "remove", "purge", "uninstall", "del"});
      if (is_subcommand) continue;
      if (!is_removal) {
        this_layer_.packages.insert(package);
        continue;
      }

      if (this_layer_.packages.contains(package)) continue;
      const bool was_installed_here = earlier_layers_.packages.contains(package);
      if (!is_housekeeping_step_ && !was_installed_here) continue;

      // A package of the base image, or a Python package amid other work, usually goes because of a conflict.
      const bool is_for_size =
          was_installed_here && (is_housekeeping_step_ || !command.has_word("uninstall"));
      note_late_removal(operand.written, quote(package), is_for_size);
    }
  }

  // Reports commands such as `apt-get clean` and `pip cache purge` in a step that installs nothing.
  void check_cache_cleaning(const ShellCommand& command) {
    const bool refreshes_index = command.has_any_word({"dbcache", "expire-cache", "metadata"});
    if (is_housekeeping_step_ && command.has_any_word({"clean", "cache"}) && !refreshes_index) {
      note_late_removal(command.first_written_word(), "the package cache", /*is_large=*/true);
    }
  }

  // A step gets one finding: its first large removal, or else its first removal.
  void note_late_removal(const std::string& word, const std::string& description, bool is_large) {
    const Severity severity = is_large ? severity_ : Severity::Note;
    if (late_removal_ && late_removal_->severity <= severity) return;
    late_removal_ = Problem{
        .rule = "LateRemoval",
        .severity = severity,
        .word = word,
        .message = "removing " + description + " here saves nothing: an earlier layer holds it",
        .remedy = "remove the files in the step that adds them, or mount them with RUN --mount=type=bind"};
  }

  // The operands below which the command changes the owner or the mode of every file.
  std::span<const ShellWord> recursively_changed_paths(const ShellCommand& command,
                                                       std::span<const ShellWord> operands) const {
    static const Regex kRecursiveOption("^(-[a-z]*R[a-z]*|--recursive)$");  // matches "-R" and "-hR"
    if (operands.empty()) return {};
    const std::string program = command.program();

    // fix-permissions is a script in Jupyter's and Red Hat's base images.
    if (program == "fix-permissions") return operands;
    if (is_one_of(program, {"chmod", "chown", "chgrp"}) && command.find_word(kRecursiveOption) != nullptr) {
      return operands.subspan(1);  // the first operand is the mode or the owner
    }
    if (program == "find" && is_housekeeping_step_ && command.has_any_word({"chmod", "chown"})) {
      return operands.first(1);
    }
    return {};
  }

  void check_recursive_change(const ShellCommand& command, std::span<const ShellWord> paths) {
    for (const ShellWord& path : paths) {
      if (seems_small(path.text) || !is_in_earlier_layer(path)) continue;
      report_.add(
          instruction_,
          {.rule = "RecursiveChange",
           .severity = severity_,
           .word = command.first_written_word(),
           .message = fmt::format("{} puts every file under {} into this layer again", command.program(),
                                  quote(path.text)),
           .remedy = "make the change in the step that writes the files, or use COPY --chown and --chmod"});
      return;
    }
  }

  const AnalyzedInstruction& instruction_;
  const plan::Run& run_;
  const LayerContents& earlier_layers_;
  Report& report_;
  const Severity severity_;  // waste matters less in a stage that is not part of the final image
  const bool is_housekeeping_step_;

  RootPath working_directory_;
  LayerContents this_layer_;
  std::optional<Problem> late_removal_;
};

}  // namespace

LayerContents check_late_changes(const AnalyzedStage& stage, const AnalyzedInstruction& instruction,
                                 const LayerContents& earlier_layers, Report& report) {
  return RunWasteChecker(stage, instruction, *instruction.planned<plan::Run>(), earlier_layers, report)
      .check();
}

}  // namespace slipway::check
