// The lint rule NativeTarget, which reports code that is compiled for "native": the hardware of the build
// machine. A build sees no GPU, and the machines that run the image may have an older processor.

#include "check/matching.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

// `setting` is a word of a command, or NAME=value.
void check_native_setting(const AnalyzedInstruction& instruction, const std::string& setting,
                          Report& report) {
  static const Regex kNativeGpu(
      // The options of nvcc and hipcc.
      R"((?i)((^|[\s"'=])-arch|--gpu-architecture|--offload-arch|--amdgpu-target)"
      // Variables such as CMAKE_CUDA_ARCHITECTURES, TORCH_CUDA_ARCH_LIST, PYTORCH_ROCM_ARCH and GPU_TARGETS.
      R"(|(CUDA|GPU|HIP|ROCM)\w*(ARCH|TARGETS)\w*(:STRING)?)[= ]["']?native\b)");
  // -mtune=native is harmless, since that option uses no further instructions.
  static const Regex kNativeProcessor(
      R"((-march|-mcpu|target-cpu)=native\b|(^|[\s"'=])-xHost\b)"
      R"(|(GGML|LLAMA|ARCH)_NATIVE(:BOOL)?=["']?(?i:ON|TRUE|1)\b|CPU_BASELINE=NATIVE)");

  if (kNativeGpu.matches(setting)) {
    report.add(instruction,
               {.rule = "NativeTarget",
                .word = "native",
                .message = "\"native\" means the GPU of the build machine, but a build sees no GPU",
                .remedy = "name the GPUs that the image is for, such as 90 or gfx942"});
  }
  if (kNativeProcessor.matches(setting)) {
    report.add(
        instruction,
        {.rule = "NativeTarget",
         .word = "native",
         .message =
             "this compiles for the processor of the build machine, and may crash on another processor",
         .remedy = "name the oldest processor that the image is for, as in -march=x86-64-v3"});
  }
}

void check_native_settings_of(const AnalyzedInstruction& instruction, const ShellCommand& command,
                              Report& report) {
  // These programs search for the setting, remove the setting, or only mention the setting.
  if (is_one_of(command.program(), {"sed", "perl", "grep", "echo", "printf", "[", "[[", "test"})) return;
  for (const ShellWord& assignment : command.assignments)
    check_native_setting(instruction, assignment.text, report);
  // An option's value may be the next word.
  std::string previous_word;
  for (const ShellWord& word : command.words) {
    check_native_setting(instruction, word.text == "native" ? previous_word + " native" : word.text, report);
    previous_word = word.text;
  }
}

}  // namespace

void check_native_targets(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedInstruction* instruction : file.all_instructions()) {
    for (const dockerfile::KeyValue& variable : instruction->variables()) {
      check_native_setting(*instruction, variable.key + "=" + variable.value, report);
    }
    for (const ShellCommand& command : instruction->commands)
      check_native_settings_of(*instruction, command, report);
  }
}

}  // namespace slipway::check
