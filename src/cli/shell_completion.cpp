// Generates the shell scripts for tab completion.
//
// Each script is a template with markers such as @CASES@, which are replaced by generated text.
// The main generated part is a `case` statement with a branch for each command.

#include "cli/shell_completion.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "stack/embedded.hpp"

namespace slipway::cli {
namespace {

// A command's branch sets three shell variables, from which the script then makes the candidates:
//   options   the command's options, which are offered if the current word starts with "-"
//   words     the possible values of the current word
//   images    not empty if the current word is the name of an image
// If there is no candidate, `complete -o default` makes bash offer file names.
constexpr const char* kBashTemplate = R"sh(# Tab completion of slipway for bash.
_slipway() {
  # COMP_WORDS is not used, because bash also splits those words at = and :.
  local line=${COMP_LINE:0:COMP_POINT} typed options='' words='' images=''
  read -ra typed <<<"$line"
  [[ $line != *' ' ]] || typed+=('')
  local word=${typed[-1]} before=${typed[-2]} valued=''
  # Treat --option=VALUE like --option VALUE.
  if [[ $word == --*=* ]]; then before=${word%%=*} word=${word#*=} valued=1; fi
  case ${typed[1]} in
@CASES@  esac
  if ((${#typed[@]} == 2)) || [[ ${typed[1]} == help ]]; then
    options='--help --version' words='@COMMANDS@' images=''
  fi
  if [[ $word == -* && ! $valued ]]; then
    words=$options
  elif [[ $images ]]; then
    words=$("${typed[0]}" images 2>/dev/null | awk 'NR > 1 { print $1 }')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  # In NAME:TAG, bash replaces only the text after the colon, so remove NAME: from the candidates.
  [[ $word != *:* || $COMP_WORDBREAKS != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${word%:*}:"}")
}
complete -o default -F _slipway slipway
)sh";

// A command's branch calls zsh's function _arguments with a specification of each argument.
constexpr const char* kZshTemplate = R"sh(#compdef slipway
_slipway_images() {
  compadd -- ${(f)"$($program images 2>/dev/null | awk 'NR > 1 { print $1 }')"}
  _files
}
_slipway() {
  local program=$words[1]
  local -a subcommands=(
@COMMANDS@  )
  if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
    _describe command subcommands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
@CASES@  esac
}
if [[ $funcstack[1] == _slipway ]]; then _slipway "$@"; else compdef _slipway slipway; fi
)sh";

// A positional argument is recognised by its name. BEFORE and AFTER belong to `slipway diff`.
bool takes_image_name(const Argument& argument) {
  return argument.names.starts_with("IMAGE") || argument.names == "BEFORE" || argument.names == "AFTER";
}

// The possible values of an argument, or an empty list if the values are not known in advance.
std::vector<std::string> known_values(const Argument& argument) {
  if (argument.names == "PRESET") return stack::embedded_names("presets");
  if (argument.names == "SHELL") return {"bash", "zsh"};
  return argument.choices;
}

// The branch first assumes that the current word is a positional argument.
// A nested `case` overrides that assumption if the previous word is an option that takes a value.
std::string bash_branch(const DeclaredCommand& command) {
  std::string options = "--help";
  std::string positional_assignment;
  std::string option_branches;
  for (const Argument& argument : command.arguments.declared()) {
    if (argument.is_hidden()) continue;

    const std::string values = join(known_values(argument), " ");
    if (argument.is_positional()) {
      if (takes_image_name(argument)) positional_assignment = " images=1";
      if (!values.empty()) positional_assignment = " words=" + shell_quote(values);
      continue;
    }

    options += " " + replace_all(argument.names, ",", " ");
    const bool takes_value = !argument.placeholder.empty();
    if (takes_value) {
      const std::string pattern = replace_all(argument.names, ",", " | ");
      option_branches += fmt::format("        {}) words='{}' images='' ;;\n", pattern, values);
    }
  }

  return fmt::format(
      "    {})\n"
      "      options='{}'{}\n"
      "      case $before in\n"
      "{}"
      "      esac\n"
      "      ;;\n",
      command.description.name, options, positional_assignment, option_branches);
}

// Escapes the characters that delimit the parts of a specification.
std::string zsh_escaped(std::string text) {
  for (const std::string delimiter : {"[", "]", ":"}) text = replace_all(text, delimiter, "\\" + delimiter);
  return text;
}

// How zsh finds the candidates for a value: a function to call, or a list in parentheses.
std::string zsh_action(const Argument& argument) {
  if (takes_image_name(argument)) return "_slipway_images";

  const std::vector<std::string> values = known_values(argument);
  if (values.empty()) return "_files";
  return "(" + join(values, " ") + ")";
}

// The syntax is ":NAME:ACTION". A leading "*" means any number of words.
std::string zsh_positional_specification(const Argument& argument) {
  const std::string repetition = argument.kind == Argument::Kind::TrailingPositionals ? "*" : "";
  return repetition + ":" + zsh_escaped(argument.names) + ":" + zsh_action(argument);
}

// The syntax is "-f[HELP]" for a flag, and "--name=[HELP]:PLACEHOLDER:ACTION" for an option with a value.
// A leading "*" means that the option may be repeated.
std::string zsh_option_specification(const Argument& argument, const std::string& name) {
  const std::string repetition = argument.kind == Argument::Kind::RepeatedOption ? "*" : "";
  const std::string help = "[" + zsh_escaped(argument.help) + "]";
  if (argument.placeholder.empty()) return repetition + name + help;

  // Besides a value in the next word, "=" allows --name=VALUE, and "+" allows -nVALUE.
  const std::string value_style = name.starts_with("--") ? "=" : "+";
  const std::string value = ":" + zsh_escaped(argument.placeholder) + ":" + zsh_action(argument);
  return repetition + name + value_style + help + value;
}

std::string zsh_branch(const DeclaredCommand& command) {
  std::vector<std::string> specifications;
  for (const Argument& argument : command.arguments.declared()) {
    if (argument.is_hidden()) continue;

    if (argument.is_positional()) {
      specifications.push_back(zsh_positional_specification(argument));
      continue;
    }
    for (const std::string& name : split(argument.names, ',')) {
      specifications.push_back(zsh_option_specification(argument, name));
    }
  }

  // With -S, no option is completed after "--".
  std::string text = "    " + command.description.name + ") _arguments -S '--help[Describe this command]'";
  for (const std::string& specification : specifications) text += " \\\n      " + shell_quote(specification);
  return text + " ;;\n";
}

std::string fill_script_template(const char* script_template, const std::string& commands,
                                 const std::string& branches) {
  const std::string script = replace_all(script_template, "@COMMANDS@", commands);
  return replace_all(script, "@CASES@", branches);
}

}  // namespace

std::string bash_completion_script(const std::vector<DeclaredCommand>& commands) {
  std::string branches;
  for (const DeclaredCommand& command : commands) branches += bash_branch(command);
  return fill_script_template(kBashTemplate, join(command_names(commands), " "), branches);
}

std::string zsh_completion_script(const std::vector<DeclaredCommand>& commands) {
  std::string summaries;
  std::string branches;
  for (const DeclaredCommand& command : commands) {
    summaries += "    " + shell_quote(command.description.name + ":" + command.description.summary) + "\n";
    branches += zsh_branch(command);
  }
  return fill_script_template(kZshTemplate, summaries, branches);
}

}  // namespace slipway::cli
