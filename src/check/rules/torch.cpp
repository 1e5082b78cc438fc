// Lint rules for how a Dockerfile installs PyTorch:
//   TorchMismatch         a package is compiled against one build of torch, but runs with another
//   TorchInstalledTwice   a second torch replaces the first, which still takes space in its layer
//   CopyBeforeTorch       the whole build context is copied first, so every edit downloads torch again
//
// PyTorch has no stable C++ ABI, so an extension works only with the build of torch that it was compiled
// with. A mismatch shows only at run time, typically as an undefined symbol. These rules simulate each stage.
// They track which torch is installed, and which torch each compile used. Whatever a stage compiled is
// assumed to reach every stage that copies or mounts anything from that stage.

#include <fmt/core.h>

#include <map>
#include <optional>
#include <utility>

#include "check/matching.hpp"
#include "check/rules/rules.hpp"
#include "check/rules/torch_build.hpp"

namespace slipway::check {
namespace {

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

bool copies_whole_context(const AnalyzedInstruction& instruction) {
  const auto* copy = instruction.parsed<dockerfile::Copy>();
  if (copy == nullptr || !copy->from.empty()) return false;
  for (const std::string& source : copy->sources) {
    if (is_one_of(source, {".", "./", "/", "*", "./*"})) return true;
  }
  return false;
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
  // The first COPY of the whole build context.
  const AnalyzedInstruction* context_copy = nullptr;
};

class TorchTracker {
 public:
  explicit TorchTracker(Report& report) : report_(report) {}

  // Must be called for every stage, in the order of the file.
  void check_stage(const AnalyzedStage& stage) {
    start_stage(stage);
    for (const AnalyzedInstruction& instruction : stage.instructions) {
      if (instruction.step == nullptr) continue;
      if (state_.context_copy == nullptr && copies_whole_context(instruction))
        state_.context_copy = &instruction;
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
    check_torch_index(torch, command, report_);
    check_early_copy(torch);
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

  void check_early_copy(const TorchBuild& torch) {
    if (state_.context_copy == nullptr || torch.is_compiled_from_source()) return;
    report_.add(
        *state_.context_copy,
        {.rule = "CopyBeforeTorch",
         .message = "after an edit to any file of the build context, a later step installs torch again",
         .remedy = fmt::format("install torch (line {}) above this instruction", torch.instruction->line())});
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
