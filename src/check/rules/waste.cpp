// Lint rules for Dockerfile steps that waste space in the image:
//   LateRemoval          files are removed in a later step than the step that added them
//   RecursiveChange      a command such as `chown -R` changes the files of an earlier layer
//   ShippedPackageFile   a copied .whl, .deb or .rpm file stays in the final image
// One more rule, MissingMetadata, reports a Python package that is copied into place without its .dist-info.
//
// A layer never changes once its step has ended. Removing a file in a later step only hides the file.
// Changing a file's owner or mode in a later step stores a second copy of the whole file.
// To report these two mistakes, the rules must guess which files come from an earlier layer.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/layer_contents.hpp"
#include "check/rules/rules.hpp"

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
      if (path && *path != working_directory_) this_layer_.add_path(*path);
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
      // These small files are removed for their effect, and not for their size.
      const bool is_configuration =
          operand.text.starts_with("/etc/") || operand.text.ends_with("EXTERNALLY-MANAGED");
      const bool is_own_cleanup = !is_housekeeping_step_ && kTemporaryFiles.matches(operand.text);
      if (is_configuration || is_own_cleanup || !is_in_earlier_layer(operand)) continue;
      report_late_removal(operand.written, quote(operand.text));
      return;
    }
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
      if (is_housekeeping_step_ || earlier_layers_.packages.contains(package)) {
        report_late_removal(operand.written, quote(package));
        return;
      }
    }
  }

  // Reports commands such as `apt-get clean` and `pip cache purge` in a step that installs nothing.
  void check_cache_cleaning(const ShellCommand& command) {
    if (is_housekeeping_step_ && command.has_any_word({"clean", "cache"})) {
      report_late_removal(command.first_written_word(), "the package cache");
    }
  }

  // Only the first late removal of a step is reported.
  void report_late_removal(const std::string& word, const std::string& description) {
    if (has_reported_removal_) return;
    has_reported_removal_ = true;
    report_.add(
        instruction_,
        {.rule = "LateRemoval",
         .severity = severity_,
         .word = word,
         .message = "removing " + description + " here saves nothing: an earlier layer holds it",
         .remedy = "remove the files in the step that adds them, or mount them with RUN --mount=type=bind"});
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
      if (!is_in_earlier_layer(path)) continue;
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
  bool has_reported_removal_ = false;
};

// Adds the contents of a RUN's layer to `layers`.
void record_run(const AnalyzedInstruction& instruction, LayerContents added, LayerContents& layers) {
  const bool only_makes_directories = std::ranges::all_of(
      instruction.commands,
      [](const ShellCommand& command) { return command.program() == "mkdir" || is_housekeeping(command); });
  if (only_makes_directories) {
    layers.empty_directories.insert(added.paths.begin(), added.paths.end());
  } else {
    layers.empty_directories.clear();  // any other command may have filled any directory
  }

  for (const RootPath& path : added.paths) layers.add_path(path);
  layers.packages.merge(added.packages);
}

// Adds the contents of a COPY's layer to `layers`.
void record_copy(const plan::Copy& copy, LayerContents& layers) {
  // Matches a name with an extension and no wildcard, such as "a.tar". Such a source is taken to be a file.
  static const Regex kSingleFileName(R"(^[^*?]+\.\w+$)");

  std::erase_if(layers.empty_directories, [&](const RootPath& directory) {
    return directory.contains(copy.destination) || copy.destination.contains(directory);
  });
  for (const plan::Input& input : copy.inputs) {
    std::string name;
    if (const auto* path = std::get_if<plan::PathInput>(&input)) name = RootPath(path->pattern).name();
    const bool adds_single_file = copy.into_directory && kSingleFileName.matches(name);
    layers.add_path(adds_single_file ? copy.destination / name : copy.destination);
  }
}

void check_copied_files(const AnalyzedStage& stage, const AnalyzedInstruction& instruction,
                        const plan::Copy& copy, Report& report) {
  // A stage that starts from scratch usually exists to export package files.
  const bool is_export_stage = stage.planned->base.kind == plan::Source::Kind::Scratch;
  const bool is_into_site_packages = copy.destination.name().ends_with("-packages");

  for (const plan::Input& input : copy.inputs) {
    const auto* path = std::get_if<plan::PathInput>(&input);
    if (path == nullptr) continue;
    const std::string name = RootPath(path->pattern).name();

    const bool is_package_file = name.ends_with(".whl") || name.ends_with(".deb") || name.ends_with(".rpm");
    if (is_package_file && stage.is_in_final_image && !is_export_stage) {
      report.add(instruction,
                 {.rule = "ShippedPackageFile",
                  .word = name,
                  .message = quote(name) + " stays in the image, beside what is installed from it",
                  .remedy = "install the package from a RUN --mount=type=bind"});
    }

    // `setup.py build` leaves its output in a directory such as build/lib.linux-x86_64-cpython-312.
    const bool is_setuptools_output = name.starts_with("lib") && contains_text(path->pattern, "build/lib");
    if (is_setuptools_output && is_into_site_packages) {
      report.add(
          instruction,
          {.rule = "MissingMetadata",
           .word = name,
           .message =
               "this directory has no .dist-info, so pip does not know the package and may overwrite it",
           .remedy = "build a wheel, and install the wheel"});
    }
  }
}

}  // namespace

void check_waste(const AnalyzedFile& file, Report& report) {
  std::vector<LayerContents> layers_by_stage;
  for (const AnalyzedStage& stage : file.stages) {
    LayerContents layers;
    if (stage.parent) layers = layers_by_stage[*stage.parent];

    for (const AnalyzedInstruction& instruction : stage.instructions) {
      if (const auto* copy = instruction.planned<plan::Copy>()) {
        check_copied_files(stage, instruction, *copy, report);
        record_copy(*copy, layers);
      } else if (const auto* workdir = instruction.planned<plan::MakeDirectory>()) {
        if (!layers.overlaps(workdir->path)) layers.empty_directories.insert(workdir->path);
      } else if (const auto* run = instruction.planned<plan::Run>()) {
        LayerContents added = RunWasteChecker(stage, instruction, *run, layers, report).check();
        record_run(instruction, std::move(added), layers);
      }
    }

    // Only a child stage reads `layers_by_stage`, so a stage without children gets an empty entry.
    if (!stage.has_children) layers = {};
    layers_by_stage.push_back(std::move(layers));
  }
}

}  // namespace slipway::check
