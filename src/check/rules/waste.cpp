// Lint rules for Dockerfile steps that waste space in the image. Follows what each step adds to the layers of
// a stage, passes each RUN to the rules in late_changes.cpp, and applies these rules to each COPY:
//   ShippedPackageFile   a copied .whl, .deb or .rpm file stays in the final image
//   MissingMetadata      a Python package is copied into place without its .dist-info

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/late_changes.hpp"
#include "check/rules/layer_contents.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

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
  for (const RootPath& path : added.large_paths) layers.add_large_path(path);
  layers.packages.merge(added.packages);
}

bool is_package_file(const std::string& name) {
  return name.ends_with(".whl") || name.ends_with(".deb") || name.ends_with(".rpm");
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
    const RootPath added_path = adds_single_file ? copy.destination / name : copy.destination;

    // The rule ShippedPackageFile reports a package file, so the file's removal needs no second warning.
    const bool is_heredoc = std::holds_alternative<plan::InlineInput>(input);
    if (is_heredoc || seems_small(name) || is_package_file(name)) {
      layers.add_path(added_path);
    } else {
      layers.add_large_path(added_path);
    }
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

    if (is_package_file(name) && stage.is_in_final_image && !is_export_stage) {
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
      } else if (instruction.planned<plan::Run>() != nullptr) {
        LayerContents added = check_late_changes(stage, instruction, layers, report);
        record_run(instruction, std::move(added), layers);
      }
    }

    // Only a child stage reads `layers_by_stage`, so a stage without children gets an empty entry.
    if (!stage.has_children) layers = {};
    layers_by_stage.push_back(std::move(layers));
  }
}

}  // namespace slipway::check
