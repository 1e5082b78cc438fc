#include "check/shell.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "check/pattern.hpp"

namespace slipway::check {
namespace {

constexpr int kDeepestNesting = 20;
constexpr size_t kLongestValue = 4096;

bool is_assignment(const std::string& written) { return matches<R"(^[A-Za-z_]\w*=)">(written); }

void drop_wrappers(Command& command) {
  auto& words = command.words;
  auto first = words.begin();
  for (bool wrapped = false; first != words.end(); ++first) {
    if (is_assignment(first->written)) {
      command.assignments.push_back(*first);
    } else if (matches<"^(sudo|env|exec|time|nice|nohup|export|retry)$">(first->text)) {
      wrapped = true;
    } else if (matches<R"((^|/)python[^/]*$|^\$\w*PYTHON\w*$)">(first->text) && words.end() - first > 2 &&
               first[1].text == "-m") {
      ++first;
    } else if (!wrapped || !first->text.starts_with('-')) {
      break;
    }
  }
  words.erase(words.begin(), first);
}

class ScriptReader {
 public:
  ScriptReader(std::string_view text, std::map<std::string, std::string>& variables,
               std::vector<Command>& commands, int depth)
      : text_(text), variables_(variables), commands_(commands), depth_(depth) {}

  void read() {
    while (depth_ <= kDeepestNesting && at_ < text_.size()) read_token();
    finish(";");
  }

 private:
  bool take(std::string_view token) {
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  std::string_view up_to(char end) {
    const size_t start = at_;
    const size_t stop = std::min(text_.size(), text_.find(end, at_));
    at_ = std::min(text_.size(), stop + 1);
    return text_.substr(start, stop - start);
  }

  void read_token() {
    if (take(" ") || take("\t") || take("\r") || take("\\\n")) return;
    if (text_[at_] == '#' || text_[at_] == '\n') {
      up_to('\n');
      finish(";");
      for (const std::string& end : std::exchange(heredocs_, {})) {
        while (at_ < text_.size() && trim(up_to('\n')) != end) continue;
      }
    } else if (take("&&")) {
      finish("&&");
    } else if (take("||")) {
      finish("||");
    } else if (take("|")) {
      finish("|");
    } else if (take("<(")) {
      current_.words.push_back({substitute(enclosed('(', ')')), "<("});
    } else if (take("&>") || text_[at_] == '<' || text_[at_] == '>') {
      read_redirect();
    } else if (take(";") || take("&") || take("(") || take(")")) {
      finish(";");
    } else {
      add_word();
    }
  }

  void add_word() {
    const size_t start = at_;
    Word word = read_word();
    const bool is_descriptor = word.written.size() == 1 && std::isdigit(word.written[0] & 0x7f) != 0 &&
                               at_ < text_.size() && (text_[at_] == '>' || text_[at_] == '<');
    word_start_ = is_descriptor ? std::string_view::npos : start;
    if (is_descriptor) return;
    if (current_.words.empty() &&
        matches<R"(^(if|then|elif|else|fi|while|until|do|done|esac|[{}!])$)">(word.written)) {
      current_.keywords.push_back(word.written);
    } else {
      current_.words.push_back(std::move(word));
    }
  }

  void read_redirect() {
    const size_t start = std::min(at_, word_start_);
    const bool is_heredoc = !take("<<<") && (take("<<-") || take("<<"));
    const bool is_copy = take(">&") || take("<&");
    const std::string sign = take(">>") ? ">>" : take("<") ? "<" : (take(">"), ">");
    while (take(" ")) continue;
    const std::string target = read_word().text;
    if (is_heredoc) heredocs_.push_back(target);
    if (is_heredoc || is_copy) return;
    const std::string_view written = text_.substr(start, text_.find_first_of(" \t\n;&|", at_) - start);
    current_.redirects.push_back({sign, target, std::string(written.substr(0, kLongestValue))});
  }

  Word read_word() {
    const size_t start = at_;
    std::string text;
    for (bool quoted = false; at_ < text_.size();) {
      if (!quoted && std::string_view(" \t\r\n;&|()<>").find(text_[at_]) != std::string_view::npos) break;
      if (take("\"")) {
        quoted = !quoted;
      } else if (!quoted && take("'")) {
        text += up_to('\'');
      } else if (take("$(")) {
        text += substitute(enclosed('(', ')'));
      } else if (take("`")) {
        text += substitute(up_to('`'));
      } else if (take("$")) {
        text += variable();
      } else if (!take("\\\n") && (!take("\\") || at_ < text_.size())) {
        text += text_[at_++];
      }
    }
    return {text, std::string(text_.substr(start, at_ - start))};
  }

  std::string_view enclosed(char open, char close) {
    const size_t start = at_;
    for (int depth = 1; at_ < text_.size(); ++at_) {
      depth += text_[at_] == open ? 1 : text_[at_] == close ? -1 : 0;
      if (depth == 0) return text_.substr(start, at_++ - start);
    }
    return text_.substr(start);
  }

  std::string substitute(std::string_view script) {
    const size_t first = commands_.size();
    if (!script.starts_with('(')) ScriptReader(script, variables_, commands_, depth_ + 1).read();
    const std::string outer = current_.words.empty() ? "=" : current_.program();
    for (size_t i = first; i < commands_.size(); ++i) commands_[i].outer = outer;
    return "$()";
  }

  std::string variable() {
    const bool braced = take("{");
    const std::string_view inside = braced ? enclosed('{', '}') : text_.substr(at_, kLongestValue);
    const std::string name = first_match<R"(^(\w*))">(inside);
    if (!braced) at_ += name.size();
    std::string_view rest = braced ? inside.substr(name.size()) : "";
    const auto known = variables_.find(name);
    const bool has_value = known != variables_.end() && known->second.size() <= kLongestValue;
    const bool has_default = consume_prefix(rest, ":-") || consume_prefix(rest, "-");
    if (has_default && (!has_value || known->second.empty())) return std::string(rest);
    return has_value && (has_default || rest.empty()) ? known->second : "$" + name;
  }

  void finish(const char* next) {
    Command command = std::exchange(current_, {});
    word_start_ = std::string_view::npos;
    drop_wrappers(command);
    if (command.words.empty() && command.assignments.empty() && command.keywords.empty()) {
      // What follows a closing bracket belongs to the last command in it.
      if (!commands_.empty() && commands_.back().next == ";") commands_.back().next = next;
      return;
    }
    for (const Word& word : command.words.empty() ? command.assignments : std::vector<Word>()) {
      const auto [name, value] = cut(word.text, '=');
      variables_[name] = value.value_or("");
    }
    const auto inline_script = std::ranges::find_if(
        command.words, [](const Word& word) { return matches<"^-[a-z]*c$">(word.text); });
    if (is_shell(command.program()) && command.words.end() - inline_script > 1)
      ScriptReader(inline_script[1].text, variables_, commands_, depth_ + kDeepestNesting / 2).read();
    command.next = next;
    commands_.push_back(std::move(command));
  }

  std::string_view text_;
  std::map<std::string, std::string>& variables_;
  std::vector<Command>& commands_;
  int depth_;
  size_t at_ = 0;
  size_t word_start_ = std::string_view::npos;
  Command current_;
  std::vector<std::string> heredocs_;  // the lines that end those that start at the next line
};

}  // namespace

std::string Command::program() const {
  if (words.empty()) return "";
  std::string name = words[0].text.substr(words[0].text.rfind('/') + 1);
  const std::string family = first_match<R"(^(pip|python)(?:[\d.]*|\$.*)$)">(name);
  return family.empty() ? name : family;
}

bool Command::has(std::string_view word) const { return std::ranges::count(words, word, &Word::text) > 0; }

std::string Command::value_of(std::string_view option) const {
  for (size_t i = 1; i < words.size(); ++i) {
    std::string_view rest = words[i].text;
    if (rest == option && i + 1 < words.size()) return words[i + 1].text;
    if (consume_prefix(rest, option) && consume_prefix(rest, "=")) return std::string(rest);
  }
  return "";
}

std::vector<Word> Command::operands(const std::vector<std::string_view>& with_values) const {
  std::vector<Word> result;
  for (size_t i = 1; i < words.size(); ++i) {
    if (!words[i].text.starts_with('-')) result.push_back(words[i]);
    if (std::ranges::count(with_values, words[i].text) > 0) ++i;
  }
  return result;
}

bool Command::is_package_manager() const {
  return matches<
      "^(pipx?|uv|poetry|pdm|conda|(micro)?mamba|npm|gem|apt|apt-get|(micro|t)?dnf|yum|zypper|apk)$">(
      program());
}

bool Command::installs_python_packages() const {
  return matches<"^(pip|uv|conda|(micro)?mamba)$">(program()) && (has("install") || has("create"));
}

std::string Command::start() const {
  return !words.empty() ? words[0].written : !assignments.empty() ? assignments[0].written : "";
}

std::vector<Command> read_script(std::string_view script, std::map<std::string, std::string> variables) {
  std::vector<Command> commands;
  ScriptReader(script, variables, commands, 0).read();
  return commands;
}

bool is_shell(std::string_view program) { return matches<"(^|/)(ba|da|z|a)?sh$">(program); }

}  // namespace slipway::check
