// Parses the command line of one subcommand into the variables that the subcommand has declared.
//
// The CLI11 library parses and formats the help. Only this file includes CLI11, which is slow to compile.
//
// Docker's users expect three conventions that CLI11 lacks, so the words are normalised before parsing:
//
//   --target=           gives the option an empty value, and does not take the next word
//   -f=FILE             gives the option the value "FILE", and not "=FILE"
//   run IMAGE ls -l     leaves the words after the last positional argument unparsed, here "ls -l"

#include "cli/parser.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <set>
#include <utility>
#include <variant>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::cli {
namespace {

// The column of --help in which the descriptions start.
constexpr size_t kHelpColumn = 34;

// The length of a short option such as "-f".
constexpr size_t kShortOptionSize = 2;

// A lone "-" is a positional argument, which usually means standard input.
bool looks_like_option(const std::string& word) { return word.starts_with('-') && word != "-"; }

// Splits "--name=VALUE" and "-n=VALUE" at the equals sign.
// For "-nVALUE" and "-it", the result has only the name of the first option.
Cut split_option(const std::string& word) {
  if (word.starts_with("--") || word.find('=') == kShortOptionSize) return cut(word, '=');
  return {.before = word.substr(0, kShortOptionSize)};
}

// Whether a word is true, false, empty or KEY=VALUE fields, and so neither an option nor a path or a URL.
bool looks_like_fields(const std::string& word) {
  if (word.empty() || parse_bool(word).has_value()) return true;
  const auto [key, value] = cut(word, '=');
  return value && !looks_like_option(word) && key.find_first_of("/:.") == std::string::npos;
}

std::string take_first_word(std::deque<std::string>& words) {
  std::string word = std::move(words.front());
  words.pop_front();
  return word;
}

class Parser {
 public:
  explicit Parser(const DeclaredCommand& command)
      : app_(command.description.summary, "slipway " + command.description.name) {
    app_.footer("Example:\n  " + command.description.example);
    app_.get_formatter()->column_width(kHelpColumn);
    for (const Argument& argument : command.arguments.declared()) add_argument(argument);
  }

  ParseResult parse(const std::vector<std::string>& words) {
    // CLI11 takes the words from the back of the vector.
    std::vector<std::string> reversed_words = normalize({words.begin(), words.end()});
    std::ranges::reverse(reversed_words);

    try {
      app_.parse(reversed_words);
      return ParseResult::ReadyToRun;
    } catch (const CLI::CallForHelp&) {
      std::fputs(app_.help().c_str(), stdout);
      return ParseResult::HelpShown;
    } catch (const CLI::ExtrasError& error) {
      throw Error(Fault::Input, printable(error.what()))
          .remedy("a flag takes one word, so join a list with commas or repeat the flag; " + see_help());
    } catch (const CLI::ParseError& error) {
      throw Error(Fault::Input, printable(error.what())).remedy(see_help());
    }
  }

 private:
  void add_argument(const Argument& argument) {
    using Kind = Argument::Kind;
    switch (argument.kind) {
      case Kind::Flag:
      case Kind::FlagWithPositional: add_flag(argument); break;
      case Kind::Option: add_option(argument); break;
      case Kind::RepeatedOption:
      case Kind::HiddenOption: add_repeated_option(argument); break;
      case Kind::RequiredPositional:
      case Kind::OptionalPositional: add_positional(argument); break;
      case Kind::TrailingPositionals: add_trailing_positionals(argument); break;
    }
  }

  void add_flag(const Argument& argument) {
    app_.add_flag(argument.names, *std::get<bool*>(argument.variable), argument.help);
    if (argument.kind == Argument::Kind::FlagWithPositional) flag_with_positional_ = argument.names;
  }

  void add_option(const Argument& argument) {
    std::string& value = *std::get<std::string*>(argument.variable);
    CLI::Option* option = app_.add_option(argument.names, value, argument.help);
    option->option_text(argument.placeholder);
    option->take_last();
    if (argument.is_value_optional) options_with_optional_value_.insert(argument.names);
    if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
  }

  void add_repeated_option(const Argument& argument) {
    // If the vector were bound directly, CLI11 would split "[a,b]" and would take the following words too.
    std::vector<std::string>* values = std::get<std::vector<std::string>*>(argument.variable);
    const auto store_values = [values](const CLI::results_t& parsed_values) {
      *values = parsed_values;
      return true;
    };

    CLI::Option* option = app_.add_option(argument.names, store_values, argument.help);
    option->option_text(argument.placeholder);
    option->take_all();
    if (argument.is_hidden()) option->group("");  // the help omits an option without a group
  }

  void add_positional(const Argument& argument) {
    std::string& value = *std::get<std::string*>(argument.variable);
    CLI::Option* option = app_.add_option(argument.names, value, argument.help);
    option->option_text(" ");  // with empty text, the help would show the type's name
    option->required(argument.kind == Argument::Kind::RequiredPositional);
    ++positional_count_;
  }

  // CLI11 only lists this argument in the help. normalize() fills the variable.
  void add_trailing_positionals(const Argument& argument) {
    trailing_words_ = std::get<std::vector<std::string>*>(argument.variable);
    allows_options_between_ = argument.allows_options_between;
    app_.add_option(argument.names, argument.help)->option_text("...");
  }

  // Returns the words that CLI11 should parse, and moves any trailing words to the command's variable.
  std::vector<std::string> normalize(std::deque<std::string> input) const {
    std::vector<std::string> output;
    size_t positionals_seen = 0;
    bool options_ended = false;
    const auto trailing_words_follow = [&] {
      return trailing_words_ != nullptr && positionals_seen == positional_count_;
    };

    while (!input.empty()) {
      if (!options_ended && input.front() == "--") {
        options_ended = true;
        output.push_back(take_first_word(input));
      } else if (!options_ended && looks_like_option(input.front())) {
        normalize_option(input, output);
      } else if (trailing_words_follow() && allows_options_between_) {
        trailing_words_->push_back(take_first_word(input));
      } else if (trailing_words_follow()) {
        trailing_words_->assign(input.begin(), input.end());
        break;
      } else {
        output.push_back(take_first_word(input));
        ++positionals_seen;
        if (trailing_words_follow() && !allows_options_between_) options_ended = true;

        // In `run IMAGE -- COMMAND`, the separator is not a part of the command.
        const bool separator_follows = !input.empty() && input.front() == "--";
        if (options_ended && separator_follows) input.pop_front();
      }
    }
    return output;
  }

  // Moves one option, and its value if the option has a value, from the front of `input` to `output`.
  void normalize_option(std::deque<std::string>& input, std::vector<std::string>& output) const {
    const std::string word = take_first_word(input);
    const auto [name, attached_value] = split_option(word);
    const bool takes_value = find_option(name).get_items_expected_max() > 0;

    if (attached_value && (takes_value || name == flag_with_positional_)) {
      output.push_back(name);
      output.push_back(*attached_value);
      return;
    }

    output.push_back(word);
    const bool next_word_is_no_value = input.empty() || !looks_like_fields(input.front());
    if (options_with_optional_value_.contains(word) && next_word_is_no_value) {
      output.emplace_back("true");
      return;
    }
    const bool value_is_next_word = takes_value && word == name;
    if (value_is_next_word && !input.empty()) output.push_back(take_first_word(input));
  }

  // An unknown option is an input error, with a suggestion.
  const CLI::Option& find_option(const std::string& name) const {
    if (const CLI::Option* option = app_.get_option_no_throw(name)) return *option;

    std::vector<std::string> long_names;
    for (const CLI::Option* option : app_.get_options()) {
      for (const std::string& long_name : option->get_lnames()) long_names.push_back("--" + long_name);
    }
    throw Error(Fault::Input, app_.get_name() + " has no option " + quote(name))
        .remedy(suggest(name, long_names, see_help()));
  }

  std::string see_help() const { return "see " + app_.get_name() + " --help"; }

  CLI::App app_;
  size_t positional_count_ = 0;                         // excludes the trailing words
  std::vector<std::string>* trailing_words_ = nullptr;  // null if the command takes no trailing words
  bool allows_options_between_ = false;                 // between the trailing words
  std::string flag_with_positional_;                    // the flag that accepts =WORD, or empty
  std::set<std::string> options_with_optional_value_;
};

}  // namespace

ParseResult parse_arguments(const DeclaredCommand& command, const std::vector<std::string>& words) {
  return Parser(command).parse(words);
}

}  // namespace slipway::cli
