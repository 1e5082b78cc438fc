// Works out which build of PyTorch an install command asks for, and whether the command is sure to get that
// build.

#include "check/rules/torch_build.hpp"

#include <fmt/core.h>

#include <string_view>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "check/matching.hpp"

namespace slipway::check {
namespace {

// "2.6.0" and "2.6" name the same release.
std::string_view without_trailing_zeros(std::string_view version) {
  while (version.ends_with(".0")) version.remove_suffix(2);
  return version;
}

// The value of a variable in the environment of a command. Empty if the variable is unset.
std::string variable_of_command(const ShellCommand& command, const AnalyzedInstruction& instruction,
                                const std::string& name) {
  for (const ShellWord& assignment : command.assignments) {
    const auto [assigned_name, value] = cut(assignment.text, '=');
    if (assigned_name == name) return value.value_or("");
  }
  for (const ShellCommand& other : instruction.commands) {
    if (!other.is_export) continue;
    for (const ShellWord& assignment : other.assignments) {
      if (assignment.text.starts_with(name + "=")) return assignment.text.substr(name.size() + 1);
    }
  }
  const auto* run = instruction.planned<plan::Run>();
  if (run == nullptr) return "";
  return std::string(get_variable(run->env, name).value_or(""));
}

// The additional package indexes of an install command, from its option and from the environment.
std::string extra_index_of(const ShellCommand& command, const AnalyzedInstruction& instruction) {
  const char* variable = command.program() == "uv" ? "UV_EXTRA_INDEX_URL" : "PIP_EXTRA_INDEX_URL";
  return command.option_value("--extra-index-url") + variable_of_command(command, instruction, variable);
}

// Whether uv is told to choose among the versions of all indexes, as pip does.
bool compares_all_indexes(const ShellCommand& command, const AnalyzedInstruction& instruction) {
  std::string strategy = command.option_value("--index-strategy");
  if (strategy.empty()) strategy = variable_of_command(command, instruction, "UV_INDEX_STRATEGY");
  return strategy == "unsafe-best-match";
}

}  // namespace

std::string describe(const TorchBuild& torch) {
  std::string text;
  if (torch.is_compiled_from_source()) {
    text = "the torch that the stage " + quote(torch.compiling_stage) + " compiles";
  } else if (torch.version.empty()) {
    text = "whichever torch is newest";
  } else {
    text = "torch " + printable(torch.version);
  }
  if (!torch.variant.empty()) text += " for " + printable(torch.variant);
  return fmt::format("{} (line {})", text, torch.instruction->line());
}

bool are_different_builds(const TorchBuild& left, const TorchBuild& right) {
  if (left.compiling_stage != right.compiling_stage) return true;

  const bool has_variable = contains_text(left.version, "$") || contains_text(right.version, "$");
  if (!has_variable && without_trailing_zeros(left.version) != without_trailing_zeros(right.version)) {
    return true;
  }

  return !left.variant.empty() && !right.variant.empty() && left.variant != right.variant;
}

std::optional<TorchBuild> requested_torch(const ShellCommand& command,
                                          const AnalyzedInstruction& instruction) {
  // Matches "torch", "pytorch=2.6" and "torch[opt]>=2", but not "torchvision".
  static const Regex kTorchRequirement(R"((?i)^(py)?torch(\[\w+\])?($|[ =<>~!]))");
  // Captures "2.6.0" from "torch==2.6.0+cu124", and from conda's "pytorch=2.6.0".
  static const Regex kExactVersion(R"(^[\w\[\] ]+==? ?([^+,;]+))");
  // Captures "cu124" from "torch==2.6.0+cu124", and "rocm6.2" from an index URL that ends in "/whl/rocm6.2".
  static const Regex kVariant(R"([/+](cu\d+|rocm[\d.]*\d|cpu)\b)");

  for (const ShellWord& requirement : command.operands()) {
    if (!kTorchRequirement.matches(requirement.text)) continue;
    const std::vector<std::string> variant_sources{requirement.text, command.option_value("--index-url"),
                                                   command.option_value("-i"),
                                                   extra_index_of(command, instruction)};
    return TorchBuild{.version = kExactVersion.capture(requirement.text),
                      .variant = kVariant.capture(join(variant_sources, " ")),
                      .pins_variant = contains_text(requirement.text, "+"),
                      .instruction = &instruction};
  }
  return std::nullopt;
}

// pip takes the highest version from any index, so PyPI can win over the vendor's index.
// uv takes a package from the first index that has the package, and tries the extra index first.
void check_torch_index(const TorchBuild& torch, const ShellCommand& command, Report& report) {
  if (torch.is_compiled_from_source() || torch.variant.empty() || torch.pins_variant) return;
  const std::string extra_index = extra_index_of(command, *torch.instruction);
  if (extra_index.empty()) return;

  const bool takes_first_index =
      command.program() == "uv" && !compares_all_indexes(command, *torch.instruction);
  if (takes_first_index && contains_text(extra_index, torch.variant)) return;

  // Of equal versions, "2.6.0+cu124" ranks above "2.6.0". The vendor's index wins if that index has the
  // version.
  const bool vendor_probably_wins =
      !takes_first_index && !torch.version.empty() && torch.variant.starts_with("cu");
  // Failing that, PyPI's build is for CUDA too, but is of no use with ROCm.
  // Any build of torch runs on a processor, so the wrong index then costs only space.
  const bool is_minor = vendor_probably_wins || torch.variant == "cpu";
  const std::string variant = printable(torch.variant);
  report.add(*torch.instruction,
             {.rule = "TorchFromAnyIndex",
              .severity = is_minor ? Severity::Note : Severity::Warning,
              .word = "--extra-index-url",
              .message = "with two indexes, torch may come from the index that has no build for " + variant,
              .remedy = "install torch by itself with --index-url alone, or pin torch==VERSION+" + variant});
}

}  // namespace slipway::check
