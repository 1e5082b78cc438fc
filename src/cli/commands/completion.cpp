#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "stack/embedded.hpp"

namespace slipway::cli {
namespace {

// Both shells run this, with the program's name for {}.
constexpr const char* kListImages = "{} images 2>/dev/null | awk 'NR > 1 {{ print $1 }}'";

constexpr const char* kBashScript = R"sh(# Completes the words of slipway for bash.
_slipway() {{
  # The line is cut here, since bash also cuts words at = and :.
  local line=${{COMP_LINE:0:COMP_POINT}} typed options='' words='' images=''
  read -ra typed <<<"$line"
  [[ $line != *' ' ]] || typed+=('')
  local word=${{typed[-1]}} before=${{typed[-2]}} valued=''
  if [[ $word == --*=* ]]; then before=${{word%%=*}} word=${{word#*=}} valued=1; fi
  case ${{typed[1]}} in
{}  esac
  if ((${{#typed[@]}} == 2)) || [[ ${{typed[1]}} == help ]]; then
    options='--help --version' words='{}' images=''
  fi
  if [[ $word == -* && ! $valued ]]; then
    words=$options
  elif [[ $images ]]; then
    words=$({})
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  [[ $word != *:* || $COMP_WORDBREAKS != *:* ]] || COMPREPLY=("${{COMPREPLY[@]#"${{word%:*}}:"}}")
}}
complete -o default -F _slipway slipway
)sh";

constexpr const char* kZshScript = R"sh(#compdef slipway
_slipway_images() {{
  compadd -- ${{(f)"$({})"}}
  _files
}}
_slipway() {{
  local program=$words[1]
  local -a subcommands=(
{}  )
  if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
    _describe command subcommands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _slipway ]]; then _slipway "$@"; else compdef _slipway slipway; fi
)sh";

bool names_an_image(const Argument& argument) {
  return argument.names.starts_with("IMAGE") || argument.names == "BEFORE" || argument.names == "AFTER";
}

std::vector<std::string> words_for(const Argument& argument) {
  if (argument.names == "PRESET") return stack::embedded_names("presets");
  if (argument.names == "SHELL") return {"bash", "zsh"};
  return argument.choices;
}

std::string bash_case(const Usage& usage) {
  std::string options = "--help";
  std::string positional;
  std::string values;
  for (const Argument& argument : usage.arguments.all()) {
    const std::string words = join(words_for(argument), " ");
    if (argument.is_positional()) {
      if (names_an_image(argument)) positional = " images=1";
      if (!words.empty()) positional = " words=" + shell_quote(words);
    } else if (argument.kind != Argument::Kind::Hidden) {
      options += " " + replace_all(argument.names, ",", " ");
      if (!argument.shape.empty())
        values += fmt::format("        {}) words='{}' images='' ;;\n",
                              replace_all(argument.names, ",", " | "), words);
    }
  }
  return fmt::format("    {})\n      options='{}'{}\n      case $before in\n{}      esac\n      ;;\n",
                     usage.about.name, options, positional, values);
}

// The specifications of one argument, for _arguments.
std::vector<std::string> zsh_specifications(const Argument& argument) {
  const auto escaped = [](std::string text) {
    for (const std::string special : {"[", "]", ":"}) text = replace_all(text, special, "\\" + special);
    return text;
  };
  const std::vector<std::string> words = words_for(argument);
  const std::string action = names_an_image(argument) ? "_slipway_images"
                             : words.empty()          ? "_files"
                                                      : "(" + join(words, " ") + ")";
  if (argument.is_positional())
    return {(argument.kind == Argument::Kind::Rest ? "*:" : ":") + escaped(argument.names) + ":" + action};
  std::vector<std::string> all;
  for (const std::string& name : split(argument.names, ',')) {
    const char* joint = argument.shape.empty() ? "" : name.starts_with("--") ? "=" : "+";
    all.push_back(fmt::format("{}{}{}[{}]{}", argument.kind == Argument::Kind::Repeated ? "*" : "", name,
                              joint, escaped(argument.help),
                              argument.shape.empty() ? "" : ":" + escaped(argument.shape) + ":" + action));
  }
  return all;
}

std::string zsh_case(const Usage& usage) {
  std::string text = fmt::format("    {}) _arguments -S '--help[Describe this command]'", usage.about.name);
  for (const Argument& argument : usage.arguments.all()) {
    if (argument.kind == Argument::Kind::Hidden) continue;
    for (const std::string& one : zsh_specifications(argument)) text += " \\\n      " + shell_quote(one);
  }
  return text + " ;;\n";
}

class CompletionCommand final : public Command {
 public:
  Description describe() const override {
    return {"completion", "Print the script that completes Slipway's words in a shell",
            "source <(slipway completion bash)"};
  }

  void declare(Arguments& arguments) override { arguments.required("SHELL", shell_, "bash or zsh"); }

  int run() override {
    if (shell_ != "bash" && shell_ != "zsh")
      throw Error(Fault::Input, "there are no completions for " + quote(shell_)).remedy("name bash or zsh");
    std::vector<std::string> names;
    std::string summaries;
    std::string cases;
    for (const Usage& usage : all_commands()) {
      names.push_back(usage.about.name);
      summaries += "    " + shell_quote(usage.about.name + ":" + usage.about.summary) + "\n";
      cases += shell_ == "bash" ? bash_case(usage) : zsh_case(usage);
    }
    if (shell_ == "bash")
      fmt::print(kBashScript, cases, join(names, " "), fmt::format(kListImages, "\"${typed[0]}\""));
    if (shell_ == "zsh") fmt::print(kZshScript, fmt::format(kListImages, "$program"), summaries, cases);
    return 0;
  }

 private:
  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> make_completion_command() { return std::make_unique<CompletionCommand>(); }

}  // namespace slipway::cli
