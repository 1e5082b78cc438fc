#include "dockerfile/statement.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

constexpr std::string_view kSeparators = " \t\v\f\r";

// Removes the first word, and the blanks after it. Quotes are not special.
std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find_first_of(kSeparators));
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSeparators, field.size())));
  return field;
}

std::vector<std::string> fields_of(std::string_view text) {
  std::vector<std::string> fields;
  while (!text.empty()) fields.emplace_back(take_field(text));
  return fields;
}

enum class Marks { Keep, Remove };

// Removes the first word, in which quotes and escapes protect blanks, and the blanks after it.
std::string take_word(std::string_view& text, char escape, Marks marks) {
  std::string word;
  char open_quote = 0;
  while (!text.empty() && (open_quote != 0 || blank_length(text) == 0)) {
    const char c = text.front();
    text.remove_prefix(1);
    if (c == escape && (open_quote != '\'' || marks == Marks::Remove)) {
      if (text.empty()) break;
      if (marks == Marks::Keep) word += c;
      word += text.front();
      text.remove_prefix(1);
    } else if (open_quote != 0 ? c == open_quote : (c == '"' || c == '\'')) {
      open_quote = open_quote != 0 ? '\0' : c;
      if (marks == Marks::Keep) word += c;
    } else {
      word += c;
    }
  }
  text = skip_blanks(text);
  return word;
}

std::vector<std::string> words_of(std::string_view text, char escape) {
  std::vector<std::string> words;
  while (!text.empty()) {
    if (std::string word = take_word(text, escape, Marks::Keep); !word.empty())
      words.push_back(std::move(word));
  }
  return words;
}

// False if `text` is not JSON, which makes it the shell form.
bool read_json(Statement& statement, std::string_view text) {
  using Json = nlohmann::json;
  if (!text.starts_with('[')) return false;
  const std::string valid = valid_utf8(text);
  if (!Json::accept(valid)) return false;
  const auto keep_strings = [&](int depth, Json::parse_event_t /*event*/, Json& item) {
    if (depth == 0) return true;
    if (!item.is_string()) {
      throw statement.error("the JSON array of " + statement.written.keyword + " may hold only strings", "[")
          .remedy("put each item in double quotes, and nest no arrays");
    }
    statement.args.push_back(item.get<std::string>());
    return false;
  };
  statement.json = Json::parse(valid, keep_strings).is_array();
  return statement.json;
}

void read_command(Statement& statement, std::string_view text) {
  if (!text.empty() && !read_json(statement, text)) statement.args.emplace_back(text);
}

void read_pairs(Statement& statement, char escape) {
  const std::string& keyword = statement.written.keyword;
  const std::vector<std::string> words = words_of(statement.rest, escape);
  if (!words.empty() && words.front().find('=') == std::string::npos) {
    std::string_view value = statement.rest;
    const std::string key(take_field(value));
    if (value.empty()) {
      throw statement.error(keyword + " gives no value to " + quote(key), key)
          .remedy("write " + keyword + " name=value");
    }
    statement.pairs.push_back({key, std::string(value), false});
    return;
  }
  for (const std::string& word : words) {
    auto [key, value] = cut(word, '=');
    if (!value) {
      throw statement.error(keyword + " expects name=value, not " + quote(word), word)
          .remedy("put a value that holds blanks in quotes, and a comment on a line of its own");
    }
    statement.pairs.push_back({std::move(key), std::move(*value)});
  }
}

void read_arguments(Statement& statement, char escape) {
  const std::string& keyword = statement.written.keyword;
  std::string_view rest = statement.rest;
  if (rest.empty()) return;
  if (keyword == "RUN" || keyword == "CMD" || keyword == "ENTRYPOINT" || keyword == "SHELL") {
    read_command(statement, rest);
  } else if (keyword == "ADD" || keyword == "COPY" || keyword == "VOLUME") {
    if (!read_json(statement, rest)) statement.args = fields_of(rest);
  } else if (keyword == "FROM" || keyword == "EXPOSE") {
    statement.args = fields_of(rest);
  } else if (keyword == "ENV" || keyword == "LABEL") {
    read_pairs(statement, escape);
  } else if (keyword == "ARG") {
    statement.args = words_of(rest, escape);
  } else if (keyword == "HEALTHCHECK") {
    statement.args.emplace_back(take_field(rest));
    read_command(statement, rest);
  } else if (keyword != "ONBUILD") {
    statement.args.emplace_back(rest);
  }
}

// All but the trigger of an ONBUILD.
Statement split_one(Written written, char escape) {
  Statement statement{.written = std::move(written)};
  std::string_view text = trim_blanks(statement.written.text);
  statement.written.keyword = upper(take_field(text));
  if (std::ranges::count(keywords(), statement.written.keyword) == 0) return statement;
  for (text = skip_blanks(text); text.starts_with("--");) {
    std::string flag = take_word(text, escape, Marks::Remove);
    if (flag == "--") break;
    statement.flags.push_back(std::move(flag));
  }
  statement.rest = text;
  read_arguments(statement, escape);
  return statement;
}

}  // namespace

Error Statement::error(std::string cause, std::string_view word) const {
  return Error(Fault::Input, std::move(cause)).at(written.place_of(word));
}

const std::vector<std::string>& keywords() {
  static const std::vector<std::string> all{"FROM",    "RUN",        "COPY",       "ADD",    "ARG",
                                            "ENV",     "LABEL",      "WORKDIR",    "USER",   "CMD",
                                            "SHELL",   "EXPOSE",     "ENTRYPOINT", "VOLUME", "HEALTHCHECK",
                                            "ONBUILD", "STOPSIGNAL", "MAINTAINER"};
  return all;
}

Statement split_statement(Written written, char escape) {
  Statement statement = split_one(std::move(written), escape);
  if (statement.written.keyword == "ONBUILD" && !statement.rest.empty()) {
    Written inner = statement.written;
    inner.text = statement.rest;
    statement.trigger = std::make_unique<Statement>(split_one(std::move(inner), escape));
  }
  return statement;
}

}  // namespace slipway::dockerfile
