#pragma once

// One simple command of a shell script, such as `sudo pip install torch >log`, with the queries that the
// Dockerfile linter needs. A "finding" is a problem that the linter reports.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::check {

class Regex;

struct ShellWord {
  // The word without quotes. A variable with a known value is expanded, and any other variable stays "$NAME".
  // A command substitution becomes "$()".
  std::string text;
  // The word exactly as in the script, so that a finding can point at the word.
  std::string written;
};

struct Redirection {
  std::string symbol;  // ">", ">>" or "<"
  std::string target;
  // The script's text from the preceding word to the end of the target, such as "torch>2.6".
  // Starts at the symbol if a file descriptor precedes the symbol, as in "2>log".
  std::string written;
};

// The control operator that ends a command.
enum class Terminator {
  Sequence,  // ";", "&", a parenthesis, a newline, or the end of the script
  And,       // "&&"
  Or,        // "||"
  Pipe,      // "|"
};

struct ShellCommand {
  std::vector<std::string> keywords;   // the reserved words before the command, such as "if" and "do"
  std::vector<ShellWord> assignments;  // each NAME=value before the program, or after `export` or `env`
  std::vector<ShellWord> words;        // the program and its arguments, without wrappers such as `sudo`
  std::vector<ShellWord> wrappers;     // the words that come before `words`, such as `exec python3 -m`
  std::vector<Redirection> redirections;
  Terminator terminator = Terminator::Sequence;

  // For a command inside $(...), `...` or <(...), the program that receives the output.
  // The value is "=" if the substitution is in a command's first word, as in A=$(date).
  // Empty for a command that is not inside a substitution.
  std::string enclosing_program;
  bool is_export = false;  // whether the assignments follow `export`

  bool is_in_background = false;
  // Set inside a subshell, an array or an arithmetic command, which the reader does not tell apart.
  bool is_in_parentheses = false;

  // The program's name without its directory. "pip3.12" counts as "pip", and "python3" as "python".
  std::string program() const;
  // The text that a finding about the whole command points at.
  std::string first_written_word() const;

  bool has_keyword(std::string_view keyword) const;
  // These functions test the text of all words, including the program.
  bool has_word(std::string_view text) const;
  bool has_any_word(std::initializer_list<std::string_view> texts) const;
  // Returns the first word that matches, or null.
  const ShellWord* find_word(const Regex& regex) const;

  // The value in "OPTION VALUE" or "OPTION=VALUE". Empty if the option is absent.
  std::string option_value(std::string_view option) const;
  // The arguments that do not start with "-". The word after each of `options_with_value` is skipped too.
  std::vector<ShellWord> operands(std::initializer_list<std::string_view> options_with_value = {}) const;

  // Whether the program is pip, conda, npm, apt, dnf or a similar tool.
  bool is_package_manager() const;
  bool installs_python_packages() const;
};

// Whether `program`, with or without a directory, is sh, bash, dash, zsh or ash.
bool is_shell(std::string_view program);

}  // namespace slipway::check
