// Parses the command lines of Python, of shells, and of wrappers such as env.

#include "audit/start/arguments.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

Arguments arguments_from(const Arguments& arguments, size_t first) {
  return {arguments.begin() + static_cast<ptrdiff_t>(std::min(first, arguments.size())), arguments.end()};
}

}  // namespace

PythonArguments PythonArguments::parse(const Arguments& arguments) {
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (!word.starts_with('-')) return {.script = word};
    if (word == "-" || word.starts_with("--")) return {};

    // Short options can be joined, as in -um. These four take the rest of the word, or else the next word.
    const size_t letter = word.find_first_of("cmWX");
    if (letter == std::string::npos) continue;
    std::string value = word.substr(letter + 1);
    if (value.empty() && i + 1 < arguments.size()) {
      ++i;
      value = arguments[i];
    }
    if (word[letter] == 'c') return {.code = value};
    if (word[letter] == 'm' && value.find_first_of("$/") == std::string::npos) return {.module = value};
    if (word[letter] == 'm') return {};
  }
  return {};
}

ShellArguments ShellArguments::parse(const Arguments& arguments) {
  ShellArguments parsed;
  std::string letters;
  size_t index = 1;
  for (; index < arguments.size() && arguments[index].starts_with('-'); ++index) {
    const std::string& option = arguments[index];
    if (option == "--login" || option.ends_with("file")) parsed.reads_profile = true;
    if (!option.starts_with("--")) letters += option;
    const bool takes_value = option.ends_with('o') || option == "--rcfile" || option == "--init-file";
    if (takes_value) ++index;
  }
  if (letters.find_first_of("li") != std::string::npos) parsed.reads_profile = true;
  parsed.stops_at_failure = letters.find('e') != std::string::npos;
  const bool reads_standard_input = index >= arguments.size() || letters.find('s') != std::string::npos;
  if (reads_standard_input) return parsed;

  if (letters.find('c') == std::string::npos) {
    parsed.script = arguments[index];
  } else {
    parsed.code = arguments[index];
    ++index;  // the next word is $0
  }
  parsed.parameters = arguments_from(arguments, index + 1);
  return parsed;
}

Arguments command_of_wrapper(const Arguments& arguments, std::vector<std::string>& env) {
  Arguments rest = arguments_from(arguments, 1);
  // In a "#!" line, `env -S` gets the whole command as one argument.
  if (!rest.empty() && rest.front().starts_with("-S ")) {
    Arguments words = split(rest.front().substr(2), ' ');
    std::erase(words, "");
    rest.erase(rest.begin());
    rest.insert(rest.begin(), words.begin(), words.end());
  }

  for (size_t i = 0; i < rest.size(); ++i) {
    const std::string& word = rest[i];
    if (word == "--" || word == "-g" || word == "-s" || word == "-v") continue;
    if (word.starts_with('-')) return {};
    const auto [name, value] = cut(word, '=');
    if (!value) return arguments_from(rest, i);
    set_variable(env, name, *value);
  }
  return {};
}

}  // namespace slipway::audit
