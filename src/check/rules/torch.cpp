// Lint rules for how a Dockerfile installs PyTorch:
//   TorchMismatch         a package is compiled against one build of torch, but runs with another
//   TorchInstalledTwice   a second torch replaces the first, which still takes space in its layer
//   TorchFromAnyIndex     an extra package index lets pip choose a torch for the wrong GPU toolkit
//
// PyTorch has no stable C++ ABI, so an extension works only with the build of torch that it was compiled
// with. A mismatch shows only at run time, typically as an undefined symbol. These rules simulate each stage.
// They track which torch is installed, and which torch each compile used. Whatever a stage compiled is
// assumed to reach every stage that copies or mounts anything from that stage.

#include <fmt/core.h>

#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

// What the Dockerfile reveals about one build of torch. Each string is empty if it is unknown.
struct TorchBuild {
  std::string version;          // only an exact version, such as "2.6.0"
  std::string variant;          // such as "cu124" or "rocm6.2", from the version's suffix or the index's URL
  std::string compiling_stage;  // the name of the stage that compiled this torch; empty for a download
  const AnalyzedInstruction* instruction = nullptr;  // the instruction that installed or compiled this torch

  bool is_compiled_from_source() const { return !compiling_stage.empty(); }
};

// For example: "torch 2.6.0 for cu124 (line 7)".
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

// "2.6.0" and "2.6" name the same release.
std::string_view without_trailing_zeros(std::string_view version) {
  while (version.ends_with(".0")) version.remove_suffix(2);
  return version;
}

// A version with an unknown variable, or an unknown variant, is assumed to match.
bool are_different_builds(const TorchBuild& left, const TorchBuild& right) {
  if (left.compiling_stage != right.compiling_stage) return true;

  const bool has_variable = contains_text(left.version, "$") || contains_text(right.version, "$");
  if (!has_variable && without_trailing_zeros(left.version) != without_trailing_zeros(right.version)) {
    return true;
  }

  return !left.variant.empty() && !right.variant.empty() && left.variant != right.variant;
}

// The additional package indexes of an install command, from its option and from the environment.
std::string extra_index_of(const ShellCommand& command, const AnalyzedInstruction& instruction) {
  std::string urls = command.option_value("--extra-index-url");
  if (const auto* run = instruction.planned<plan::Run>()) {
    const char* variable = command.program() == "uv" ? "UV_EXTRA_INDEX_URL" : "PIP_EXTRA_INDEX_URL";
    urls += get_variable(run->env, variable).value_or("");
  }
  return urls;
}

// The torch that an install command names among its requirements, if any.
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
                      .instruction = &instruction};
  }
  return std::nullopt;
}

// Whether the command builds a Python package from source.
bool compiles_package(const ShellCommand& command) {
  const std::string program = command.program();
  if (command.has_word("setup.py") && !command.has_word("clean")) return true;
  if (program == "pip" && command.has_word("wheel") && !command.has_word("install")) return true;
  if (program == "build") return true;  // python -m build
  if (program == "uv" && command.has_word("build")) return true;
  return command.installs_python_packages() && command.has_word("--no-build-isolation");
}

// Whether the command creates a Python environment that cannot see the packages installed so far.
bool creates_isolated_environment(const ShellCommand& command) {
  const bool creates_venv = is_one_of(command.program(), {"venv", "virtualenv"}) || command.has_word("venv");
  const bool creates_conda_environment = command.installs_python_packages() && command.has_word("create");
  return (creates_venv || creates_conda_environment) && !command.has_word("--system-site-packages");
}

// The simulated state of a stage.
struct TorchState {
  std::optional<TorchBuild> installed;

  // Whether the latest `git clone` fetched PyTorch, so that the next compile builds torch itself.
  bool has_torch_source = false;
  // A torch that this stage compiled, or received from another stage.
  std::optional<TorchBuild> torch_wheel;
  // Whether the next install of wheel files is assumed to include `torch_wheel`.
  bool torch_wheel_is_pending = false;

  // Each RUN that compiled some other package, with the torch that was installed at the time.
  std::map<const AnalyzedInstruction*, TorchBuild> compiled_against;
  // A RUN that installed a requirements file before any torch, and so may have pulled in a torch.
  const AnalyzedInstruction* early_requirements = nullptr;
};

class TorchTracker {
 public:
  explicit TorchTracker(Report& report) : report_(report) {}

  // Must be called for every stage, in the order of the file.
  void check_stage(const AnalyzedStage& stage) {
    start_stage(stage);
    for (const AnalyzedInstruction& instruction : stage.instructions) {
      if (instruction.step == nullptr) continue;
      for (const plan::Source& source : plan::sources_of(*instruction.step)) {
        if (source.kind == plan::Source::Kind::Stage) receive_files(final_states_[source.stage], instruction);
      }
      for (const ShellCommand& command : instruction.commands) simulate(command, instruction, stage);
    }

    // A child stage may still install the right torch, so only a stage without children is checked.
    if (!stage.has_children) report_mismatches();
    final_states_.push_back(std::move(state_));
  }

 private:
  void start_stage(const AnalyzedStage& stage) {
    // Captures "2.6.0" from "pytorch/pytorch:2.6.0-cuda12.4".
    // Also captures "2.6.0" from "rocm/pytorch:rocm6.4_pytorch_release_2.6.0".
    static const Regex kVersionInImageName(R"(pytorch(?:/pytorch:|.*_(?:release_)?)(\d+\.\d+\.\d+))");

    state_ = stage.parent ? final_states_[*stage.parent] : TorchState();
    const std::string version = kVersionInImageName.capture(stage.planned->base.name);
    if (!version.empty()) state_.installed = TorchBuild{.version = version, .instruction = &stage.from};
  }

  // Simulates a COPY --from, or a mount, of another stage.
  void receive_files(const TorchState& source, const AnalyzedInstruction& instruction) {
    // Every stage keeps its own copy of `compiled_against`, so the map is limited to save memory.
    // A stage whose map has reached this size learns of no further compiles in other stages.
    constexpr size_t kMaxTrackedCompiles = 200;
    // Matches a directory that holds a whole Python environment, such as "/opt/venv" or ".../site-packages".
    static const Regex kPythonEnvironment("(-packages|venv|conda|/usr/local)$");

    if (state_.compiled_against.size() < kMaxTrackedCompiles) {
      state_.compiled_against.insert(source.compiled_against.begin(), source.compiled_against.end());
    }
    if (source.torch_wheel) {
      state_.torch_wheel = source.torch_wheel;
      state_.torch_wheel_is_pending = true;
    }

    const auto* copy = instruction.planned<plan::Copy>();
    const bool copies_environment = copy != nullptr && kPythonEnvironment.matches(copy->destination.str());
    if (copies_environment && !state_.installed) state_.installed = source.installed;
  }

  void simulate(const ShellCommand& command, const AnalyzedInstruction& instruction,
                const AnalyzedStage& stage) {
    static const Regex kTorchRepository(R"(/pytorch(\.git)?/?$)");  // matches ".../pytorch/pytorch.git"

    if (command.program() == "git" && command.has_word("clone")) {
      state_.has_torch_source = command.find_word(kTorchRepository) != nullptr;
    }
    if (creates_isolated_environment(command)) state_.installed.reset();
    if (command.installs_python_packages()) simulate_install(command, instruction);
    if (compiles_package(command)) simulate_compile(command, instruction, stage);
  }

  void simulate_install(const ShellCommand& command, const AnalyzedInstruction& instruction) {
    static const Regex kWheelFile(R"(\.whl$)");

    if (command.has_word("-r") && !state_.installed && !state_.has_torch_source) {
      state_.early_requirements = &instruction;
    }
    if (const std::optional<TorchBuild> torch = requested_torch(command, instruction)) {
      install(*torch, command);
    }

    if (state_.torch_wheel && state_.torch_wheel_is_pending && command.find_word(kWheelFile) != nullptr) {
      state_.torch_wheel_is_pending = false;
      state_.torch_wheel->instruction = &instruction;
      install(*state_.torch_wheel, command);
    }
  }

  void simulate_compile(const ShellCommand& command, const AnalyzedInstruction& instruction,
                        const AnalyzedStage& stage) {
    if (!state_.has_torch_source) {
      if (state_.installed) state_.compiled_against.emplace(&instruction, *state_.installed);
      return;
    }

    state_.has_torch_source = false;
    state_.torch_wheel = TorchBuild{.compiling_stage = stage.planned->name, .instruction = &instruction};
    state_.torch_wheel_is_pending = true;
    if (command.has_any_word({"install", "develop"})) state_.installed = state_.torch_wheel;
  }

  void install(const TorchBuild& torch, const ShellCommand& command) {
    // An installed torch satisfies a requirement that has no exact version, so the command changes nothing.
    const bool accepts_any_torch = !torch.is_compiled_from_source() && torch.version.empty();
    const bool forces_install = command.has_any_word({"-U", "--upgrade", "--force-reinstall"});
    if (state_.installed && accepts_any_torch && !forces_install) return;

    check_second_install(torch);
    check_extra_index(torch, command);
    state_.installed = torch;
  }

  void check_second_install(const TorchBuild& torch) {
    if (state_.installed) {
      // Two installs in one RUN are most likely the branches of an `if`.
      const bool is_same_step = state_.installed->instruction == torch.instruction;
      if (is_same_step || !are_different_builds(*state_.installed, torch)) return;
      report_.add(*torch.instruction, {.rule = "TorchInstalledTwice",
                                       .word = "install",
                                       .message = "this replaces " + describe(*state_.installed) +
                                                  ", which still ships in its layer",
                                       .remedy = "install the torch that you want first, and no other"});
    } else if (state_.early_requirements != nullptr && torch.is_compiled_from_source()) {
      report_.add(
          *state_.early_requirements,
          {.rule = "TorchInstalledTwice",
           .severity = Severity::Note,
           .word = "-r ",
           .message = "if these requirements pull in a public torch, that torch ships in a layer under " +
                      describe(torch),
           .remedy = "install your torch first"});
    }
  }

  // pip takes the highest version from any index, so PyPI can win over the vendor's index.
  void check_extra_index(const TorchBuild& torch, const ShellCommand& command) {
    static const Regex kPinWithVariant(R"(torch==[^\s+]+\+)");  // matches "torch==2.6.0+rocm6.2"

    if (torch.is_compiled_from_source() || torch.variant.empty()) return;
    if (extra_index_of(command, *torch.instruction).empty()) return;
    if (kPinWithVariant.matches(torch.instruction->text)) return;

    const std::string variant = printable(torch.variant);
    report_.add(
        *torch.instruction,
        {.rule = "TorchFromAnyIndex",
         .word = "--extra-index-url",
         .message = "with two indexes, torch may come from the index that has no build for " + variant,
         .remedy = "install torch by itself with --index-url alone, or pin torch==VERSION+" + variant});
  }

  void report_mismatches() {
    if (!state_.installed) return;
    for (const auto& [instruction, compile_time_torch] : state_.compiled_against) {
      if (!are_different_builds(compile_time_torch, *state_.installed)) continue;
      report_.add(*instruction,
                  {.rule = "TorchMismatch",
                   .message = fmt::format("this is compiled against {}, but runs with {}",
                                          describe(compile_time_torch), describe(*state_.installed)),
                   .remedy = "install one pinned torch in a base stage that both stages share"});
    }
  }

  Report& report_;
  TorchState state_;                      // the state of the current stage
  std::vector<TorchState> final_states_;  // the state at the end of each earlier stage
};

}  // namespace

void check_torch(const AnalyzedFile& file, Report& report) {
  TorchTracker tracker(report);
  for (const AnalyzedStage& stage : file.stages) tracker.check_stage(stage);
}

}  // namespace slipway::check
