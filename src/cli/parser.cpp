#include "cli/parser.hpp"

#include <CLI/CLI.hpp>

#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::cli {
namespace {

class Parser {
 public:
  explicit Parser(const Usage& usage) : app_(usage.about.summary, "slipway " + usage.about.name) {
    app_.footer("Example:\n  " + usage.about.example);
    app_.get_formatter()->column_width(34);
    for (const Argument& argument : usage.arguments.all()) declare(argument);
  }

  bool parse(std::vector<std::string> words) {
    words = normalised(words);
    std::ranges::reverse(words);
    try {
      app_.parse(words);
      return true;
    } catch (const CLI::CallForHelp&) {
      std::fputs(app_.help().c_str(), stdout);
      return false;
    } catch (const CLI::ExtrasError& error) {
      throw Error(Fault::Input, printable(error.what()))
          .remedy("a flag takes one word, so join a list with commas or repeat the flag; " + see_help());
    } catch (const CLI::ParseError& error) {
      throw Error(Fault::Input, printable(error.what())).remedy(see_help());
    }
  }

 private:
  void declare(const Argument& argument) {
    using Kind = Argument::Kind;
    if (argument.kind == Kind::FlagBeforeWord) before_word_ = argument.names;
    if (bool* const* flag = std::get_if<bool*>(&argument.target)) {
      app_.add_flag(argument.names, **flag, argument.help);
    } else if (std::string* const* value = std::get_if<std::string*>(&argument.target)) {
      CLI::Option* option = app_.add_option(argument.names, **value, argument.help);
      option->option_text(argument.is_positional() ? " " : argument.shape);
      option->required(argument.kind == Kind::Required);
      if (argument.kind == Kind::Option) option->take_last();
      if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
    } else if (argument.kind == Kind::Rest) {
      rest_ = std::get<Arguments::Words*>(argument.target);
      rest_option_ = app_.add_option(argument.names, argument.help)->option_text("...");
    } else {
      // Values are taken one at a time: for a list, CLI11 would split "[a,b]" and swallow the words that
      // follow.
      const auto add = [values = std::get<Arguments::Words*>(argument.target)](const CLI::results_t& given) {
        *values = given;
        return true;
      };
      CLI::Option* option = app_.add_option(argument.names, add, argument.help);
      option->option_text(argument.shape)->take_all();
      if (argument.kind == Kind::Hidden) option->group("");
    }
  }

  std::string see_help() const { return "see " + app_.get_name() + " --help"; }

  const CLI::Option& find_option(const std::string& name) const {
    if (const CLI::Option* option = app_.get_option_no_throw(name)) return *option;
    std::vector<std::string> known;
    for (const CLI::Option* option : app_.get_options()) {
      for (const auto& long_name : option->get_lnames()) known.push_back("--" + long_name);
    }
    throw Error(Fault::Input, app_.get_name() + " has no option " + quote(name))
        .remedy(suggest(name, known, see_help()));
  }

  // Does what Docker's users expect and CLI11 does not: "--target=" is an empty value, "-f=FILE" is FILE, and
  // the words of a command to run are not ours to read.
  std::vector<std::string> normalised(const std::vector<std::string>& words) const {
    size_t positionals = app_.get_options([this](const CLI::Option* option) {
                               return option->get_positional() && option != rest_option_;
                             })
                             .size();
    std::vector<std::string> result;
    bool options_ended = false;
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (options_ended || word->size() < 2 || word->front() != '-') {
        if (rest_ != nullptr && positionals-- == 0) {
          rest_->assign(word, words.end());
          break;
        }
        result.push_back(*word);
        options_ended |= rest_ != nullptr && positionals == 0;
        if (options_ended && word + 1 != words.end() && word[1] == "--") ++word;
      } else if (*word == "--") {
        options_ended = true;
        result.push_back(*word);
      } else {
        const auto [name, value] =
            word->starts_with("--") || word->find('=') == 2 ? cut(*word, '=') : Cut{word->substr(0, 2), {}};
        const bool takes_value = find_option(name).get_items_expected_max() > 0;
        const bool is_split = value && (takes_value || name == before_word_);
        result.push_back(is_split ? name : *word);
        if (is_split) result.push_back(*value);
        if (takes_value && *word == name && word + 1 != words.end()) result.push_back(*++word);
      }
    }
    return result;
  }

  CLI::App app_;
  std::string before_word_;
  std::vector<std::string>* rest_ = nullptr;
  const CLI::Option* rest_option_ = nullptr;
};

}  // namespace

bool parse_arguments(const Usage& usage, const std::vector<std::string>& words) {
  return Parser(usage).parse(words);
}

}  // namespace slipway::cli
