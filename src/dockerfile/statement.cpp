// Splits the text of one Dockerfile instruction into its keyword, flags and arguments. The result is
// called a statement.
//
// Each keyword splits its arguments in its own way:
//
//   RUN, CMD, ENTRYPOINT, SHELL   a JSON array, or else one string
//   COPY, ADD, VOLUME             a JSON array, or else fields
//   FROM, EXPOSE                  fields
//   ARG, ENV, LABEL               words
//   HEALTHCHECK                   one field, and then a command as for RUN
//   ONBUILD                       another statement
//   all others                    one string
//
// A "field" ends at the next ASCII blank. A "word" ends at the next blank that is neither quoted nor escaped.

#include "dockerfile/statement.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "dockerfile/lines.hpp"
#include "dockerfile/quote_state.hpp"

namespace slipway::dockerfile {
namespace {

// Removes the first field and the blanks after the field, and returns the field.
std::string_view take_field(std::string_view& text) {
  constexpr std::string_view kFieldSeparators = " \t\v\f\r";
  const std::string_view field = take_until(text, kFieldSeparators);
  take_while(text, kFieldSeparators);
  return field;
}

std::vector<std::string> split_fields(std::string_view text) {
  std::vector<std::string> fields;
  while (!text.empty()) fields.emplace_back(take_field(text));
  return fields;
}

// What happens to the quotes and escape characters of a word.
enum class Quoting {
  Keep,    // for arguments, which are unquoted later, when their variables are expanded
  Remove,  // for flags, where the escape character works even inside single quotes
};

// Removes the first word and the blanks after the word, and returns the word.
std::string take_word(std::string_view& text, char escape, Quoting quoting) {
  std::string word;
  QuoteState quotes;
  while (!text.empty() && (quotes.is_open() || blank_length(text) == 0)) {
    const char c = text.front();
    text.remove_prefix(1);

    const bool escapes_next = c == escape && (!quotes.in_single_quotes() || quoting == Quoting::Remove);
    if (escapes_next) {
      if (text.empty()) break;
      if (quoting == Quoting::Keep) word += c;
      word += text.front();
      text.remove_prefix(1);
      continue;
    }

    const bool is_quote = quotes.update(c);
    if (!is_quote || quoting == Quoting::Keep) word += c;
  }
  text = skip_blanks(text);
  return word;
}

std::vector<std::string> split_words(std::string_view text, char escape) {
  std::vector<std::string> words;
  while (!text.empty()) {
    std::string word = take_word(text, escape, Quoting::Keep);
    if (!word.empty()) words.push_back(std::move(word));
  }
  return words;
}

// If `text` is a JSON array, appends its items to the statement's arguments and returns true.
// Text that is not valid JSON is no error, because such text is the shell form of the instruction.
bool read_json_array(Statement& statement, std::string_view text) {
  using Json = nlohmann::json;
  if (!text.starts_with('[')) return false;
  const std::string utf8 = valid_utf8(text);
  if (!Json::accept(utf8)) return false;

  // The callback refuses a nested array as soon as the array opens, so deep nesting builds no deep tree.
  // Returning false tells the JSON parser not to store the item.
  const auto collect_string = [&](int depth, Json::parse_event_t /*event*/, Json& item) {
    if (depth == 0) return true;
    if (!item.is_string()) {
      throw statement.error("the JSON array of " + statement.written.keyword + " may hold only strings", "[")
          .remedy("put each item in double quotes, and nest no arrays");
    }
    statement.args.push_back(item.get<std::string>());
    return false;
  };
  statement.is_json = Json::parse(utf8, collect_string).is_array();
  return statement.is_json;
}

void read_command(Statement& statement, std::string_view text) {
  if (text.empty()) return;
  if (!read_json_array(statement, text)) statement.args.emplace_back(text);
}

// Reads the legacy form "ENV key value", where the value is all the text after the key.
void read_legacy_pair(Statement& statement) {
  const std::string& keyword = statement.written.keyword;
  std::string_view value = statement.argument_text;
  const std::string key(take_field(value));
  if (value.empty()) {
    throw statement.error(keyword + " gives no value to " + quote(key), key)
        .remedy("write " + keyword + " name=value");
  }
  statement.pairs.push_back({.key = key, .value = std::string(value), .has_equals = false});
}

void read_pairs(Statement& statement, char escape) {
  const std::vector<std::string> words = split_words(statement.argument_text, escape);
  const bool is_legacy_form = !words.empty() && words.front().find('=') == std::string::npos;
  if (is_legacy_form) {
    read_legacy_pair(statement);
    return;
  }

  for (const std::string& word : words) {
    auto [key, value] = cut(word, '=');
    if (!value) {
      throw statement.error(statement.written.keyword + " expects name=value, not " + quote(word), word)
          .remedy("put a value that holds blanks in quotes, and a comment on a line of its own");
    }
    statement.pairs.push_back({.key = std::move(key), .value = std::move(*value)});
  }
}

void read_arguments(Statement& statement, char escape) {
  const std::string& keyword = statement.written.keyword;
  std::string_view text = statement.argument_text;
  if (text.empty()) return;

  if (keyword == "RUN" || keyword == "CMD" || keyword == "ENTRYPOINT" || keyword == "SHELL") {
    read_command(statement, text);
  } else if (keyword == "ADD" || keyword == "COPY" || keyword == "VOLUME") {
    if (!read_json_array(statement, text)) statement.args = split_fields(text);
  } else if (keyword == "FROM" || keyword == "EXPOSE") {
    statement.args = split_fields(text);
  } else if (keyword == "ENV" || keyword == "LABEL") {
    read_pairs(statement, escape);
  } else if (keyword == "ARG") {
    statement.args = split_words(text, escape);
  } else if (keyword == "HEALTHCHECK") {
    statement.args.emplace_back(take_field(text));
    read_command(statement, text);
  } else if (keyword != "ONBUILD") {
    statement.args.emplace_back(text);
  }
}

// Removes the flags from the start of `text`, and returns the flags. A lone "--" ends the flags.
std::vector<std::string> take_flags(std::string_view& text, char escape) {
  std::vector<std::string> flags;
  text = skip_blanks(text);
  while (text.starts_with("--")) {
    std::string flag = take_word(text, escape, Quoting::Remove);
    if (flag == "--") break;
    flags.push_back(std::move(flag));
  }
  return flags;
}

// Does not descend into the trigger of an ONBUILD, so a long chain of ONBUILDs causes no recursion.
Statement split_without_trigger(InstructionSource written, char escape) {
  Statement statement{.written = std::move(written)};
  std::string_view text = trim_blanks(statement.written.text);
  statement.written.keyword = upper(take_field(text));
  if (!is_keyword(statement.written.keyword)) return statement;

  statement.flags = take_flags(text, escape);
  statement.argument_text = text;
  read_arguments(statement, escape);
  return statement;
}

}  // namespace

Error Statement::error(std::string cause, std::string_view word) const {
  return Error(Fault::Input, std::move(cause)).at(written.place_of(word));
}

const std::vector<std::string>& keywords() {
  static const std::vector<std::string> kKeywords{
      "FROM",       "RUN",     "COPY",        "ADD",     "ARG",        "ENV",
      "LABEL",      "WORKDIR", "USER",        "CMD",     "SHELL",      "EXPOSE",
      "ENTRYPOINT", "VOLUME",  "HEALTHCHECK", "ONBUILD", "STOPSIGNAL", "MAINTAINER"};
  return kKeywords;
}

bool is_keyword(std::string_view word) { return std::ranges::count(keywords(), word) != 0; }

Statement split_statement(InstructionSource written, char escape) {
  Statement statement = split_without_trigger(std::move(written), escape);
  if (statement.written.keyword == "ONBUILD" && !statement.argument_text.empty()) {
    InstructionSource trigger = statement.written;
    trigger.text = statement.argument_text;
    statement.trigger = std::make_unique<Statement>(split_without_trigger(std::move(trigger), escape));
  }
  return statement;
}

}  // namespace slipway::dockerfile
