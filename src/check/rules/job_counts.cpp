// The lint rule FixedJobCount, which reports a constant or unlimited number of parallel compile jobs.
// A constant that merely bounds a computed count is sound, as in: if [ $JOBS -gt 32 ]; then JOBS=32; fi

#include <fmt/core.h>

#include <set>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

// Above this count, a constant is a warning: that many GPU compilers exhaust the memory of a common machine.
// A smaller count is usually a deliberate limit, and at worst leaves cores idle.
constexpr int kLargestModestJobCount = 16;

// The constant number of parallel jobs that an assignment sets, or empty text.
std::string constant_job_count(const std::string& assignment) {
  // Captures the count from "MAX_JOBS=64", "CARGO_BUILD_JOBS=8" and "CMAKE_BUILD_PARALLEL_LEVEL='16'".
  static const Regex kJobVariable(
      R"(^(?:(?:\w+_)?(?:MAX|NUM|BUILD|MAKE)_JOBS|N?JOBS|CMAKE_BUILD_PARALLEL_LEVEL))"
      R"(=["']?(\d+)["']?$)");
  // Captures the count from `MAKEFLAGS="-s -j 16"`.
  static const Regex kMakeflagsWithJobs(R"(^MAKEFLAGS=.*-j ?(\d+))");
  return kJobVariable.capture(assignment) + kMakeflagsWithJobs.capture(assignment);
}

class JobCountChecker {
 public:
  JobCountChecker(const AnalyzedInstruction& instruction, Report& report)
      : instruction_(instruction), report_(report) {}

  void check() {
    for (const dockerfile::KeyValue& variable : instruction_.variables()) {
      const std::string assignment = variable.key + "=" + variable.value;
      report_constant(assignment, constant_job_count(assignment));
    }
    note_compared_names();
    for (const ShellCommand& command : instruction_.commands) {
      note_computed_counts(command);
      check_variables_of(command);
      check_options_of(command);
    }
  }

 private:
  // A constant is a bound if the script compares its variable anywhere, or gives it a computed value in
  // another branch.
  void note_compared_names() {
    static const Regex kLeftOperand(R"(([A-Za-z_]\w*)[}"]* (?:-[lg][te]|[<>]=?) )");
    static const Regex kRightOperand(R"( (?:-[lg][te]|[<>]=?) ["${]*([A-Za-z_]\w*))");
    static const Regex kComputedInElse(R"(\belse\s+(?:export )?(\w+)="?\$)");
    for (const Regex* pattern : {&kLeftOperand, &kRightOperand, &kComputedInElse}) {
      for (const std::string& name : pattern->capture_all(instruction_.text)) computed_names_.insert(name);
    }
  }

  void note_computed_counts(const ShellCommand& command) {
    static const Regex kName(R"(([A-Za-z_]\w*))");
    // Matches the sources of a machine's number of cores and amount of memory.
    static const Regex kMachineQuery(R"(nproc|_NPROCESSORS_|/proc/(cpu|mem)info|^free$)");

    if (command.find_word(kMachineQuery) != nullptr) has_queried_machine_ = true;
    for (const ShellWord& assignment : command.assignments) {
      const auto [name, value] = cut(assignment.written, '=');
      if (value && value->find_first_of("$`") != std::string::npos) computed_names_.insert(name);
    }

    const bool is_test = is_one_of(command.program(), {"[", "[[", "test"});
    if (!is_test) return;
    const bool compares_numbers = command.has_any_word({"-lt", "-le", "-gt", "-ge", "-eq"});
    if (has_queried_machine_ && compares_numbers) has_tested_machine_ = true;
    for (const ShellWord& word : command.words) {
      for (const std::string& name : kName.capture_all(word.written)) computed_names_.insert(name);
    }
  }

  void check_variables_of(const ShellCommand& command) {
    for (const ShellWord& assignment : command.assignments) {
      const bool is_bound = computed_names_.contains(cut(assignment.written, '=').before);
      if (!is_bound) report_constant(assignment.written, constant_job_count(assignment.written));
    }
  }

  // These tests use the words as written, so that a count from a variable is not taken for a constant.
  void check_options_of(const ShellCommand& command) {
    static const Regex kOptionWithCount(R"(^(?:-j|--jobs=|--parallel=)(\d+)$)");  // captures "16" from "-j16"
    static const Regex kPossibleCount(R"(^["$`\d])");  // matches 1, $JOBS, "$JOBS" and `nproc`

    const std::string program = command.program();
    const bool is_build_tool = is_one_of(program, {"make", "gmake", "ninja", "cmake", "bazel", "bazelisk",
                                                   "cargo", "meson", "scons", "b2", "python"});
    if (!is_build_tool) return;

    for (size_t index = 1; index < command.words.size(); ++index) {
      const std::string& option = command.words[index].written;
      report_constant(option, kOptionWithCount.capture(option));
      if (!is_one_of(option, {"-j", "--jobs", "--parallel"})) continue;

      std::string next_word;
      if (index + 1 < command.words.size()) next_word = command.words[index + 1].written;
      report_constant(fmt::format("{} {}", option, next_word), next_word);
      if (program != "make" || kPossibleCount.matches(next_word)) continue;
      report_.add(instruction_, {.rule = "FixedJobCount",
                                 .word = option,
                                 .message = "make " + option + " starts every compiler at once",
                                 .remedy = "give the option a count, such as -j$(nproc)"});
    }
  }

  // Does nothing unless `count_text` is a number. A count of 1 is safe on any machine.
  void report_constant(const std::string& written, const std::string& count_text) {
    const int count = parse_number<int>(count_text).value_or(0);
    if (count <= 1 || has_tested_machine_) return;

    // --build-arg can override the default of an ARG.
    const bool is_harmless = count <= kLargestModestJobCount || instruction_.keyword() == "ARG";
    report_.add(
        instruction_,
        {.rule = "FixedJobCount",
         .severity = is_harmless ? Severity::Note : Severity::Warning,
         .word = written,
         .message = printable(written) + " starts that many compilers, whatever memory and cores there are",
         .remedy =
             "take the count from an argument or from $(nproc); --build-env sets a count with no rebuild"});
  }

  const AnalyzedInstruction& instruction_;
  Report& report_;
  std::set<std::string> computed_names_;  // the variables that the script has computed or tested so far
  bool has_queried_machine_ = false;
  bool has_tested_machine_ =
      false;  // a test has followed the query, so a constant is a choice for this machine
};

}  // namespace

void check_job_counts(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedInstruction* instruction : file.all_instructions()) {
    JobCountChecker(*instruction, report).check();
  }
}

}  // namespace slipway::check
