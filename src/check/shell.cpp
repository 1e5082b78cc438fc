// Splits the shell script of a RUN into simple commands, which the Dockerfile linter then inspects.
// The result is approximate, because nothing is executed.
//
// The reader builds no syntax tree. It collects words and redirections until a control operator such as "&&"
// or ";" ends the current command, and then appends that command to a flat list.
// Reserved words such as "if" are attached to the command that follows, and parentheses merely end a command.
// A nested script gets its own reader, which shares the list of commands and the variables.

#include "check/shell.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::check {
namespace {

// Scripts that are nested more deeply are ignored, which bounds the recursion.
constexpr int kMaxScriptDepth = 20;
// The script of `sh -c` counts as this many levels, so at most two such scripts are read inside each other.
constexpr int kInlineScriptDepth = kMaxScriptDepth / 2;
// A longer value is not expanded, so that repeated assignments such as A=$A$A cannot exhaust memory.
// The same limit applies to the name of a variable, and to Redirection::written.
constexpr size_t kMaxValueSize = 4096;

// The text that replaces a command substitution within a word.
constexpr std::string_view kSubstitutionPlaceholder = "$()";

bool is_reserved_word(std::string_view word) {
  return is_one_of(
      word, {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"});
}

// Whether the words from `index` on are like `python3 -m pip`, where the module is the real program.
bool runs_python_module(const std::vector<ShellWord>& words, size_t index) {
  // Matches "python3.12", "/opt/venv/bin/python" and "$PYTHON_BIN".
  static const Regex kPythonInterpreter(R"((^|/)python[^/]*$|^\$\w*PYTHON\w*$)");
  return index + 2 < words.size() && words[index + 1].text == "-m" &&
         kPythonInterpreter.matches(words[index].text);
}

// Makes the real program the first word. For example, `sudo -E A=1 python3 -m pip list` becomes `pip list`.
// The assignments among the removed words move to `command.assignments`.
void remove_wrappers(ShellCommand& command) {
  static const Regex kAssignment(R"(^[A-Za-z_]\w*=)");  // matches "CC=gcc"

  std::vector<ShellWord>& words = command.words;
  bool is_after_wrapper = false;
  size_t index = 0;
  for (; index < words.size(); ++index) {
    const ShellWord& word = words[index];
    if (kAssignment.matches(word.written)) {
      command.assignments.push_back(word);
    } else if (is_one_of(word.text, {"sudo", "env", "exec", "time", "nice", "nohup", "export", "retry"})) {
      is_after_wrapper = true;
      if (word.text == "export") command.is_export = true;
    } else if (runs_python_module(words, index)) {
      ++index;  // also skips the "-m"
    } else {
      const bool is_wrapper_option = is_after_wrapper && word.text.starts_with('-');
      if (!is_wrapper_option) break;
    }
  }
  const auto program = words.begin() + static_cast<ptrdiff_t>(index);
  std::copy_if(words.begin(), program, std::back_inserter(command.wrappers),
               [](const ShellWord& word) { return !kAssignment.matches(word.written); });
  words.erase(words.begin(), program);
}

// The script in a command such as `bash -c "SCRIPT"`. Returns null for any other command.
const std::string* inline_script_of(const ShellCommand& command) {
  static const Regex kCommandOption("^-[a-z]*c$");  // matches "-c" and "-exc"
  if (!is_shell(command.program())) return nullptr;
  for (size_t index = 0; index + 1 < command.words.size(); ++index) {
    if (kCommandOption.matches(command.words[index].text)) return &command.words[index + 1].text;
  }
  return nullptr;
}

class ScriptReader {
 public:
  ScriptReader(std::string_view script, ShellVariables& variables, std::vector<ShellCommand>& commands,
               int depth)
      : script_(script), variables_(variables), commands_(commands), depth_(depth) {}

  void read() {
    if (depth_ > kMaxScriptDepth) return;
    while (!at_end()) read_token();
    end_command(Terminator::Sequence);
  }

 private:
  bool at_end() const { return position_ >= script_.size(); }

  bool next_is_any_of(std::string_view characters) const {
    return !at_end() && characters.find(script_[position_]) != std::string_view::npos;
  }

  // If the unread text starts with `token`, skips the token and returns true.
  bool consume(std::string_view token) {
    if (!script_.substr(position_).starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  // Returns the text before `delimiter`, or all remaining text, and skips the delimiter too.
  std::string_view read_through(char delimiter) {
    const size_t start = position_;
    const size_t end = std::min(script_.find(delimiter, start), script_.size());
    position_ = std::min(end + 1, script_.size());
    return script_.substr(start, end - start);
  }

  // Starts after an opening bracket. Returns the text before the matching closing bracket, and skips both.
  std::string_view read_bracketed(char opening, char closing) {
    const size_t start = position_;
    int open_brackets = 1;
    while (!at_end()) {
      const char c = script_[position_];
      ++position_;
      if (c == opening) ++open_brackets;
      if (c == closing) --open_brackets;
      if (open_brackets == 0) return script_.substr(start, position_ - 1 - start);
    }
    return script_.substr(start);
  }

  void read_token() {
    if (consume(" ") || consume("\t") || consume("\r") || consume("\\\n")) return;

    if (next_is_any_of("#\n")) {
      read_through('\n');
      end_command(Terminator::Sequence);
      skip_heredocs();
    } else if (consume("&&")) {
      end_command(Terminator::And);
    } else if (consume("||")) {
      end_command(Terminator::Or);
    } else if (consume("|")) {
      end_command(Terminator::Pipe);
    } else if (consume("<(")) {
      read_substitution(read_bracketed('(', ')'));
      current_.words.push_back({.text = std::string(kSubstitutionPlaceholder), .written = "<("});
    } else if (consume("&>") || next_is_any_of("<>")) {
      read_redirection();
    } else if (next_is_any_of(";&()")) {
      read_separator();
    } else {
      add_word();
    }
  }

  void read_separator() {
    const char separator = script_[position_];
    ++position_;
    current_.is_in_background = separator == '&';
    end_command(Terminator::Sequence);
    if (separator == '(') ++open_parentheses_;
    // A pattern of `case` has only the closing parenthesis.
    if (separator == ')' && open_parentheses_ > 0) --open_parentheses_;
  }

  // The content of a heredoc is data for a command, and so holds no commands of this script.
  void skip_heredocs() {
    for (const std::string& name : pending_heredocs_) {
      while (!at_end()) {
        if (trim(read_through('\n')) == name) break;
      }
    }
    pending_heredocs_.clear();
  }

  void add_word() {
    const size_t start = position_;
    ShellWord word = read_word();

    // The "2" in "2>log" is a file descriptor, and not an argument.
    const bool is_one_digit = word.written.size() == 1 && contains_text(dockerfile::kDigits, word.written);
    if (is_one_digit && next_is_any_of("<>")) {
      last_word_start_.reset();
      return;
    }

    last_word_start_ = start;
    if (current_.words.empty() && is_reserved_word(word.written)) {
      current_.keywords.push_back(word.written);
    } else {
      current_.words.push_back(std::move(word));
    }
  }

  void read_redirection() {
    const size_t start = last_word_start_.value_or(position_);
    const bool is_here_string = consume("<<<");
    const bool is_heredoc = !is_here_string && (consume("<<-") || consume("<<"));
    const bool duplicates_descriptor = consume(">&") || consume("<&");
    const std::string symbol = read_redirection_symbol();
    while (next_is_any_of(" ")) ++position_;
    const std::string target = read_word().text;

    if (is_heredoc) pending_heredocs_.push_back(target);
    if (is_heredoc || is_here_string || duplicates_descriptor) return;

    // The text runs on to the next blank, so that it covers all of a requirement such as "a>=1,<2".
    const size_t end = std::min(script_.find_first_of(" \t\n;&|", position_), script_.size());
    const std::string_view written = script_.substr(start, std::min(end - start, kMaxValueSize));
    current_.redirections.push_back({.symbol = symbol, .target = target, .written = std::string(written)});
  }

  // Returns ">" also if the caller has already consumed the whole operator, as for "&>".
  std::string read_redirection_symbol() {
    if (consume(">>")) return ">>";
    if (consume("<")) return "<";
    consume(">");
    return ">";
  }

  ShellWord read_word() {
    const size_t start = position_;
    std::string text;
    bool in_double_quotes = false;
    while (!at_end()) {
      if (!in_double_quotes && next_is_any_of(" \t\r\n;&|()<>")) break;
      if (consume("\\\n")) continue;

      if (consume("\"")) {
        in_double_quotes = !in_double_quotes;
      } else if (!in_double_quotes && consume("'")) {
        text += read_through('\'');
      } else if (consume("$(")) {
        read_substitution(read_bracketed('(', ')'));
        text += kSubstitutionPlaceholder;
      } else if (consume("`")) {
        read_substitution(read_through('`'));
        text += kSubstitutionPlaceholder;
      } else if (consume("$")) {
        text += read_variable();
      } else {
        consume("\\");
        if (at_end()) break;
        text += script_[position_];
        ++position_;
      }
    }
    return {.text = text, .written = std::string(script_.substr(start, position_ - start))};
  }

  // Appends the commands of a command substitution to the list.
  void read_substitution(std::string_view inner_script) {
    const bool is_arithmetic = inner_script.starts_with('(');  // as in $((1 + 2))
    if (is_arithmetic) return;

    const size_t first_new_command = commands_.size();
    ScriptReader(inner_script, variables_, commands_, depth_ + 1).read();
    const std::string enclosing_program = current_.words.empty() ? "=" : current_.program();
    for (size_t index = first_new_command; index < commands_.size(); ++index) {
      commands_[index].enclosing_program = enclosing_program;
    }
  }

  // Starts after the "$". Expands $NAME, ${NAME}, ${NAME:-default} and ${NAME:+text}.
  // Returns "$NAME" if the value is unknown, or if the reference has any other modifier.
  std::string read_variable() {
    static const Regex kLeadingName(R"(^(\w*))");  // captures "A" from "A:-default"
    std::string name;
    std::string_view modifier;
    if (consume("{")) {
      const std::string_view reference = read_bracketed('{', '}');
      name = kLeadingName.capture(reference);
      modifier = reference.substr(name.size());
    } else {
      name = kLeadingName.capture(script_.substr(position_, kMaxValueSize));
      position_ += name.size();
    }

    const auto variable = variables_.find(name);
    const bool is_known = variable != variables_.end() && variable->second.size() <= kMaxValueSize;
    if (consume_prefix(modifier, ":-") || consume_prefix(modifier, "-")) {
      const std::string_view default_value = modifier;
      return is_known && !variable->second.empty() ? variable->second : std::string(default_value);
    }
    if (consume_prefix(modifier, ":+")) {
      if (!is_known || variable->second.empty()) return "";
      return replace_all(replace_all(modifier, "${" + name + "}", "$" + name), "$" + name, variable->second);
    }
    if (is_known && modifier.empty()) return variable->second;
    return "$" + name;
  }

  void end_command(Terminator terminator) {
    ShellCommand command = std::move(current_);
    current_ = {};
    last_word_start_.reset();
    remove_wrappers(command);
    command.is_in_parentheses = open_parentheses_ > 0;

    // In "(a; b) || c", no command lies between ")" and "||". The operator then applies to the command "b".
    if (command.words.empty() && command.assignments.empty() && command.keywords.empty()) {
      const bool follows_plain_command =
          !commands_.empty() && commands_.back().terminator == Terminator::Sequence;
      if (follows_plain_command) commands_.back().terminator = terminator;
      return;
    }

    // An assignment before a program applies only to that program. An assignment alone lasts.
    if (command.words.empty()) {
      for (const ShellWord& assignment : command.assignments) {
        const auto [name, value] = cut(assignment.text, '=');
        variables_[name] = value.value_or("");
      }
    }
    if (const std::string* script = inline_script_of(command)) {
      ScriptReader(*script, variables_, commands_, depth_ + kInlineScriptDepth).read();
    }
    command.terminator = terminator;
    commands_.push_back(std::move(command));
  }

  std::string_view script_;
  ShellVariables& variables_;
  std::vector<ShellCommand>& commands_;
  int depth_;

  size_t position_ = 0;
  int open_parentheses_ = 0;
  ShellCommand current_;                       // the command that is being read
  std::optional<size_t> last_word_start_;      // where the latest word of that command starts
  std::vector<std::string> pending_heredocs_;  // the names of the heredocs that start on the next line
};

}  // namespace

std::vector<ShellCommand> read_script(std::string_view script, ShellVariables variables) {
  std::vector<ShellCommand> commands;
  ScriptReader(script, variables, commands, /*depth=*/0).read();
  return commands;
}

}  // namespace slipway::check
