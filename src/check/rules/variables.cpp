// Lint rules for the values of a Dockerfile's ARG and ENV instructions:
//   CommandSubstitution     a $(command), which these instructions never run
//   SecretsUsedInArgOrEnv   a secret that ends up in the image's config or history
//   EmptyPathEntry          an empty entry in a search path, which means the current directory
//   DuplicateKey            one ENV sets a variable twice
//   SameInstruction         a value reads a variable that the same ENV sets
//   LegacyKeyValueFormat    a line such as "ENV A = 1", which gives A the value "= 1"
//   ErasedVariable          an empty value replaces the base image's flags or search path
//   BuildSettingShips       a setting such as MAX_JOBS stays in the final image

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

using dockerfile::KeyValue;

std::string without_quotes(const std::string& value) {
  return replace_all(replace_all(value, "\"", ""), "'", "");
}

// Returns the "$(" or "`" that starts a command substitution in `value`, or empty text if there is none.
std::string find_command_substitution(const std::string& value) {
  static const Regex kBackquotedCommand("(`)[^`]+`");  // captures the first backquote of `pwd`

  // Single quotes or an escaped "$" show that the user wants the literal text.
  if (value.starts_with('\'') && value.ends_with('\'')) return "";
  const std::string unescaped = replace_all(value, "\\$", "");
  if (contains_text(unescaped, "$(")) return "$(";
  return kBackquotedCommand.capture(unescaped);
}

void check_command_substitution(const AnalyzedInstruction& instruction, const KeyValue& variable,
                                Report& report) {
  // A shell or make evaluates these variables later, so a substitution in them does work.
  static const Regex kEvaluatedLater("^(PS[0-4]|PROMPT_COMMAND|BASH_ENV|MAKEFLAGS)$");
  if (kEvaluatedLater.matches(variable.key)) return;

  const std::string opener = find_command_substitution(variable.value);
  if (opener.empty()) return;
  report.add(instruction, {.rule = "CommandSubstitution",
                           .severity = instruction.keyword() == "ENV" ? Severity::Error : Severity::Warning,
                           .word = opener,
                           .message = fmt::format("{} runs no command: {} gets the literal text",
                                                  instruction.keyword(), variable.key),
                           .remedy = "write the value out, or set the variable in the RUN that needs it"});
}

bool name_suggests_secret(const std::string& name) {
  // Matches "hf_token", "aws_secret_access_key" and "github_pat", but not "tokenizers_parallelism".
  static const Regex kSecretWord(
      "(^|_)(apikey|auth|credentials?|key|password|pword|passwd|secret|token)(_|$)"
      "|_(pat|pass)$");
  // Matches names that only describe a secret or use such a word in another sense,
  // such as "public_key", "eos_token" and "token_file".
  static const Regex kHarmlessName(
      "(^|_)(public|pub|gpg|no|use|cache|max|pad|[be]os)_"
      "|_(file|path|dir|url|id|name|type|sock|version|fingerprint)$");

  const std::string lower_name = lower(name);
  return kSecretWord.matches(lower_name) && !kHarmlessName.matches(lower_name);
}

bool seems_to_hold_secret(const AnalyzedInstruction& instruction, const KeyValue& variable) {
  // Matches "https://user:password@host", but not "https://user:$PASSWORD@host".
  static const Regex kUrlWithPassword(R"(://[^/\s:@]*:[^/\s@$][^/\s@]*@)");
  // Matches a small number, a boolean or an absolute path, such as "1", "True" or "/run/token".
  static const Regex kHarmlessValue(R"((?i)^(\d{1,4}|true|false|yes|no|/.*)$)");

  const std::string value = without_quotes(variable.value);
  if (kUrlWithPassword.matches(value)) return true;

  // An empty ARG may get its secret from --build-arg. An empty ENV stays empty.
  if (instruction.keyword() == "ENV" && value.empty()) return false;
  return name_suggests_secret(variable.key) && !kHarmlessValue.matches(value);
}

void check_secret(const AnalyzedInstruction& instruction, const KeyValue& variable, Report& report) {
  if (!seems_to_hold_secret(instruction, variable)) return;
  report.hide_source_of(instruction);
  const char* storage = instruction.keyword() == "ENV" ? "config" : "history";
  report.add(
      instruction,
      {.rule = "SecretsUsedInArgOrEnv",
       .word = variable.key,
       .message = fmt::format("{} seems to hold a secret, and {} puts it in the image's {}", variable.key,
                              instruction.keyword(), storage),
       .remedy = "pass the secret with --secret, and RUN --mount=type=secret,id=NAME,env=" + variable.key});
}

// The rules for one ENV instruction.
class EnvChecker {
 public:
  // `earlier_names` are the variables that earlier instructions of the stage and of its ancestors have set.
  EnvChecker(const AnalyzedInstruction& instruction, const std::set<std::string>& earlier_names,
             Report& report)
      : instruction_(instruction), earlier_names_(earlier_names), report_(report) {}

  void check(const AnalyzedStage& stage) {
    for (const KeyValue& variable : instruction_.variables()) {
      check_search_path(variable);
      check_duplicate(variable);
      check_reads_of_same_instruction(variable);
      check_legacy_form(variable);
      check_erased(variable);
      if (stage.is_in_final_image) check_build_setting(variable);
      names_in_instruction_.insert(variable.key);
    }
  }

 private:
  // An empty entry in a search path makes programs load code from the current directory.
  void check_search_path(const KeyValue& variable) {
    // Matches "PATH", "LD_LIBRARY_PATH", "CPLUS_INCLUDE_PATH" and "PYTHONPATH".
    static const Regex kSearchPathName("^((LD_)?LIBRARY_|C|C(PLUS)?_INCLUDE_|PYTHON|CLASS|LD_RUN_)?PATH$");
    const std::string& name = variable.key;
    if (!kSearchPathName.matches(name)) return;

    const std::vector<std::string> entries = split(without_quotes(variable.value), ':');
    const auto has_entry = [&](const std::string& entry) { return std::ranges::count(entries, entry) > 0; };
    if (has_entry("")) {
      report_.add(instruction_, {.rule = "EmptyPathEntry",
                                 .word = name,
                                 .message = name + " has an empty entry, which means the current directory",
                                 .remedy = "remove the stray colon"});
      return;
    }

    // "/lib:$NAME" ends in an empty entry if NAME is unset. PATH is always set.
    const bool extends_itself = entries.size() > 1 && (has_entry("$" + name) || has_entry("${" + name + "}"));
    const bool may_be_unset = name != "PATH" && !earlier_names_.contains(name);
    if (!extends_itself || !may_be_unset) return;
    report_.add(instruction_,
                {.rule = "EmptyPathEntry",
                 .severity = Severity::Note,
                 .word = name,
                 .message = "unless the base image sets " + name +
                            ", the new value has an empty entry, which means the current directory",
                 .remedy = "write /directory${" + name + ":+:$" + name + "}"});
  }

  void check_duplicate(const KeyValue& variable) {
    if (!names_in_instruction_.contains(variable.key)) return;
    report_.add(
        instruction_,
        {.rule = "DuplicateKey",
         .word = variable.key + "=" + variable.value,
         .message = variable.key +
                    " is set twice in one ENV; the first value is lost, and the second cannot read it",
         .remedy = "set the variable once"});
  }

  // In "ENV A=1 B=$A", all values are expanded before any variable is set, so B is empty.
  void check_reads_of_same_instruction(const KeyValue& variable) {
    static const Regex kVariableReference(R"(\$\{?(\w+))");  // captures "A" from "$A" and "${A}"
    for (const std::string& name : kVariableReference.capture_all(variable.value)) {
      const bool is_set_only_here = names_in_instruction_.contains(name) && !earlier_names_.contains(name);
      if (name == variable.key || !is_set_only_here) continue;
      report_.add(instruction_, {.rule = "SameInstruction",
                                 .word = variable.key + "=",
                                 .message = fmt::format("{} does not see the {} that this same ENV sets",
                                                        variable.key, name),
                                 .remedy = "use two ENV instructions"});
    }
  }

  void check_legacy_form(const KeyValue& variable) {
    // Matches the values that "ENV A = 1" and "ENV A 1 B=2" give to A.
    static const Regex kMisplacedAssignment(R"(^=|\s[A-Z_][A-Z\d_]*=)");
    if (variable.has_equals || !kMisplacedAssignment.matches(variable.value)) return;
    report_.add(instruction_, {.rule = "LegacyKeyValueFormat",
                               .word = variable.key,
                               .message = "with no = right after " + variable.key +
                                          ", all the rest of the line is its value",
                               .remedy = "write NAME=value for each variable"});
  }

  void check_erased(const KeyValue& variable) {
    const std::string& name = variable.key;
    const bool is_list = name.ends_with("FLAGS") || name.ends_with("PATH");
    if (!is_list || !without_quotes(variable.value).empty() || earlier_names_.contains(name)) return;
    report_.add(instruction_,
                {.rule = "ErasedVariable",
                 .word = name,
                 .message = "this erases whatever " + name + " the base image set",
                 .remedy = "to extend the value, write " + name + "=\"${" + name + ":-} ...\""});
  }

  void check_build_setting(const KeyValue& variable) {
    // Matches the settings of compiler caches and job counts, such as "SCCACHE_BUCKET" and "MAX_JOBS".
    static const Regex kBuildSetting("^(S?CCACHE_.*|MAX_JOBS|CMAKE_BUILD_PARALLEL_LEVEL|NVCC_THREADS)$");
    if (!kBuildSetting.matches(variable.key)) return;
    report_.add(instruction_, {.rule = "BuildSettingShips",
                               .severity = Severity::Note,
                               .word = variable.key,
                               .message = variable.key + " is a setting of the build, but stays in the image",
                               .remedy = "use ARG, or --build-env"});
  }

  const AnalyzedInstruction& instruction_;
  const std::set<std::string>& earlier_names_;
  Report& report_;
  std::set<std::string> names_in_instruction_;  // the variables to the left of the current variable
};

}  // namespace

void check_variables(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedInstruction* instruction : file.all_instructions()) {
    for (const KeyValue& variable : instruction->variables()) {
      check_command_substitution(*instruction, variable, report);
      check_secret(*instruction, variable, report);
    }
  }

  std::vector<std::set<std::string>> names_by_stage;
  for (const AnalyzedStage& stage : file.stages) {
    std::set<std::string> names;
    if (stage.parent) names = names_by_stage[*stage.parent];
    for (const AnalyzedInstruction& instruction : stage.instructions) {
      if (instruction.keyword() == "ENV") EnvChecker(instruction, names, report).check(stage);
      for (const KeyValue& variable : instruction.variables()) names.insert(variable.key);
    }
    names_by_stage.push_back(std::move(names));
  }
}

}  // namespace slipway::check
