// Classifies and expands the words of one shell command.

#include "audit/start/shell_words.hpp"

#include <re2/re2.h>

#include <set>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

// A script that passes "$@" twice to itself doubles its arguments again and again.
constexpr size_t kMaxArguments = 1000;

void append_fields(const std::string& text, bool is_quoted, std::vector<std::string>& arguments) {
  if (is_quoted) {
    arguments.push_back(text);
    return;
  }
  for (const std::string& field : split(replace_all(text, "\n", " "), ' ')) {
    if (!field.empty()) arguments.push_back(field);
  }
}

}  // namespace

bool is_shell_builtin(const std::string& name) {
  static const std::set<std::string> names{
      ":",       "[",       "[[",       "]]",       "alias",   "bg",     "break", "builtin",   "case",
      "cd",      "command", "complete", "continue", "declare", "disown", "echo",  "eval",      "exit",
      "false",   "fg",      "for",      "function", "getopts", "hash",   "jobs",  "kill",      "let",
      "local",   "mapfile", "popd",     "printf",   "pushd",   "pwd",    "read",  "readarray", "readonly",
      "return",  "select",  "set",      "shift",    "shopt",   "test",   "trap",  "true",      "type",
      "typeset", "ulimit",  "umask",    "unalias",  "unset",   "wait"};
  return names.contains(name) || name.find('=') != std::string::npos;
}

bool is_harmless_program(const std::string& name) {
  static const std::set<std::string> names{"basename", "cat",   "date",  "dirname", "grep",       "hostname",
                                           "id",       "ls",    "mkdir", "nproc",   "nvidia-smi", "readlink",
                                           "realpath", "sleep", "uname", "which",   "whoami"};
  return names.contains(name);
}

bool repairs_files(const std::string& name) {
  return name == "chmod" || name == "chown" || name == "dos2unix" || name == "sed";
}

bool is_shell_test(const check::ShellCommand& command) {
  return command.is_in_parentheses ||
         command.has_any_word({"[", "[[", "]]", "test", "command", "which", "type", "grep"});
}

bool is_exec(const check::ShellCommand& command) {
  return !command.wrappers.empty() && command.wrappers.front().text == "exec";
}

bool is_unexpanded(const std::string& word) { return word.find_first_of("$*?~") != std::string::npos; }

bool stands_for_parameters(const check::ShellWord& word) {
  const std::string unquoted = replace_all(word.written, "\"", "");
  return unquoted == "$@" || unquoted == "${@}";
}

std::vector<std::string> expand_command(const check::ShellCommand& command,
                                        const std::vector<std::string>& parameters) {
  std::vector<check::ShellWord> words = command.wrappers;
  words.insert(words.end(), command.words.begin(), command.words.end());

  std::vector<std::string> arguments;
  for (const check::ShellWord& word : words) {
    if (arguments.empty() && (word.text == "exec" || word.text == "time")) continue;
    // Those two words may have options, such as `exec -a NAME`.
    if (arguments.empty() && word.written.starts_with('-')) return {};

    const bool is_quoted = word.written.find_first_of("\"'\\") != std::string::npos;
    if (!stands_for_parameters(word)) {
      append_fields(word.text, is_quoted, arguments);
      continue;
    }
    for (const std::string& parameter : parameters) append_fields(parameter, is_quoted, arguments);
    if (arguments.size() > kMaxArguments) return {};
  }
  return arguments;
}

bool may_set_library_path(const std::string& script) {
  static const RE2 pattern(R"((?m)LD_LIBRARY_PATH|^\s*(?:source|\.) |conda)", RE2::Latin1);
  // The text of a long script is not kept.
  return script.find('\n') + 1 >= script.size() || RE2::PartialMatch(script, pattern);
}

}  // namespace slipway::audit
