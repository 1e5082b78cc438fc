#pragma once

// Describes one build of PyTorch, as far as the commands of a Dockerfile reveal the build.

#include <optional>
#include <string>

#include "check/analyzed_file.hpp"
#include "check/report.hpp"

namespace slipway::check {

// What the Dockerfile reveals about one build of torch. Each string is empty if it is unknown.
struct TorchBuild {
  std::string version;          // only an exact version, such as "2.6.0"
  std::string variant;          // such as "cu124" or "rocm6.2", from the version's suffix or the index's URL
  bool pins_variant = false;    // whether the requirement itself has the variant, as in "torch==2.6.0+cu124"
  std::string compiling_stage;  // the name of the stage that compiled this torch; empty for a download
  const AnalyzedInstruction* instruction = nullptr;  // the instruction that installed or compiled this torch

  bool is_compiled_from_source() const { return !compiling_stage.empty(); }
};

// For example: "torch 2.6.0 for cu124 (line 7)".
std::string describe(const TorchBuild& torch);

// A version with an unknown variable, or an unknown variant, is assumed to match.
bool are_different_builds(const TorchBuild& left, const TorchBuild& right);

// The torch that an install command names among its requirements, if any.
std::optional<TorchBuild> requested_torch(const ShellCommand& command,
                                          const AnalyzedInstruction& instruction);

// The lint rule TorchFromAnyIndex: reports an install command that may take `torch` from the wrong package
// index.
void check_torch_index(const TorchBuild& torch, const ShellCommand& command, Report& report);

}  // namespace slipway::check
