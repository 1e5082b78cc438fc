// Answers the Dockerfile linter's questions about one parsed shell command: which program it runs, which
// options and operands it has, and whether it installs packages.

#include "check/shell_command.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "check/matching.hpp"

namespace slipway::check {
namespace {

std::string_view without_directory(std::string_view path) {
  const size_t last_slash = path.rfind('/');
  return last_slash == std::string_view::npos ? path : path.substr(last_slash + 1);
}

}  // namespace

std::string ShellCommand::program() const {
  // Captures "pip" from "pip3.12", and "python" from "python3" or "python$VERSION".
  static const Regex kVersionedPythonTool(R"(^(pip|python)(?:[\d.]*|\$.*)$)");

  if (words.empty()) return "";
  const std::string_view name = without_directory(words.front().text);
  std::string python_tool = kVersionedPythonTool.capture(name);
  if (!python_tool.empty()) return python_tool;
  return std::string(name);
}

std::string ShellCommand::first_written_word() const {
  if (!words.empty()) return words.front().written;
  if (!assignments.empty()) return assignments.front().written;
  return "";
}

bool ShellCommand::has_keyword(std::string_view keyword) const {
  return std::ranges::find(keywords, keyword) != keywords.end();
}

bool ShellCommand::has_word(std::string_view text) const { return has_any_word({text}); }

bool ShellCommand::has_any_word(std::initializer_list<std::string_view> texts) const {
  return std::ranges::any_of(words, [&](const ShellWord& word) { return is_one_of(word.text, texts); });
}

const ShellWord* ShellCommand::find_word(const Regex& regex) const {
  for (const ShellWord& word : words) {
    if (regex.matches(word.text)) return &word;
  }
  return nullptr;
}

std::string ShellCommand::option_value(std::string_view option) const {
  for (size_t index = 1; index < words.size(); ++index) {
    std::string_view text = words[index].text;
    if (text == option && index + 1 < words.size()) return words[index + 1].text;
    if (consume_prefix(text, option) && consume_prefix(text, "=")) return std::string(text);
  }
  return "";
}

std::vector<ShellWord> ShellCommand::operands(
    std::initializer_list<std::string_view> options_with_value) const {
  std::vector<ShellWord> result;
  for (size_t index = 1; index < words.size(); ++index) {
    const ShellWord& word = words[index];
    if (!word.text.starts_with('-')) result.push_back(word);
    if (is_one_of(word.text, options_with_value)) ++index;
  }
  return result;
}

bool ShellCommand::is_package_manager() const {
  return is_one_of(program(), {"pip", "pipx", "uv", "poetry", "pdm", "conda", "mamba", "micromamba", "npm",
                               "gem", "apt", "apt-get", "dnf", "microdnf", "tdnf", "yum", "zypper", "apk"});
}

bool ShellCommand::installs_python_packages() const {
  return is_one_of(program(), {"pip", "uv", "conda", "mamba", "micromamba"}) &&
         has_any_word({"install", "create"});
}

bool is_shell(std::string_view program) {
  return is_one_of(without_directory(program), {"sh", "bash", "dash", "zsh", "ash"});
}

}  // namespace slipway::check
