// Finds the words, such as <<EOF, that open heredocs in a Dockerfile instruction, and reads their names.
//
// The parser must know where a heredoc starts, because the following lines are then not instructions.
// That takes a little shell syntax: "<<" opens no heredoc inside quotes, after a backslash,
// in the here-string "<<<word", or in arithmetic such as $((1 << 2)), where it is a shift.

#include "dockerfile/heredoc.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "dockerfile/lines.hpp"
#include "dockerfile/quote_state.hpp"

namespace slipway::dockerfile {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// The position after the quoted text that opens at `start`, or kNotFound if the quote is not closed.
size_t end_of_quoted_text(std::string_view line, size_t start) {
  const char quote_mark = line[start];
  for (size_t position = start + 1; position < line.size(); ++position) {
    if (line[position] == quote_mark) return position + 1;
    if (line[position] == '\\' && quote_mark == '"') ++position;
  }
  return kNotFound;
}

// The position after the indivisible part of a word that begins at `start`. Such a part may contain blanks.
// `last_arithmetic_end` is the position of the line's last "))". Knowing that position avoids a search to
// the end of the line for each "$((" that is never closed.
size_t end_of_word_part(std::string_view line, size_t start, size_t last_arithmetic_end) {
  std::string_view text = line.substr(start);
  if (text.starts_with('"') || text.starts_with('\'')) return end_of_quoted_text(line, start);
  if (text.starts_with('\\')) return std::min(start + 2, line.size());

  const bool is_arithmetic =
      text.starts_with("$((") && last_arithmetic_end != kNotFound && last_arithmetic_end > start;
  if (is_arithmetic) return line.find("))", start) + 2;

  if (consume_prefix(text, "<<")) {
    consume_prefix(text, "-");
    take_while(text, " \t");
    return line.size() - text.size();
  }
  return start + 1;
}

// Whether a backslash escapes the start of `following_text`, by the rules of a POSIX shell.
bool backslash_escapes(const QuoteState& quotes, std::string_view following_text) {
  if (!quotes.is_open()) return true;
  if (quotes.in_single_quotes()) return false;
  return following_text.find_first_of("\"$\\") == 0;
}

// Stores `text`, without its quotes and escapes, as the name of the heredoc.
// Any quote in the name turns off the expansion of variables in the content.
void read_heredoc_name(std::string_view text, Heredoc& heredoc) {
  QuoteState quotes;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);

    if (c == '\\' && backslash_escapes(quotes, text)) {
      if (text.empty()) return;
      heredoc.name += text.front();
      text.remove_prefix(1);
    } else if (quotes.update(c)) {
      heredoc.expand = false;
    } else {
      heredoc.name += c;
    }
  }
}

}  // namespace

std::string Heredoc::body() const {
  if (!strip_tabs) return content;
  std::string text;
  for (const char c : content) {
    const bool at_line_start = text.empty() || text.back() == '\n';
    if (c == '\t' && at_line_start) continue;
    text += c;
  }
  return text;
}

std::vector<std::string_view> shell_words(std::string_view line) {
  const size_t last_arithmetic_end = line.rfind("))");
  std::vector<std::string_view> words;
  size_t position = 0;
  while (position < line.size()) {
    const size_t start = position;
    while (position < line.size() && blank_length(line.substr(position)) == 0) {
      position = end_of_word_part(line, position, last_arithmetic_end);
    }
    if (position == kNotFound) return {};

    if (position > start) words.push_back(line.substr(start, position - start));
    position += blank_length(line.substr(position));
  }
  return words;
}

std::optional<Heredoc> heredoc_opened_by(std::string_view word) {
  take_while(word, kDigits);  // the optional file descriptor
  if (!consume_prefix(word, "<<")) return std::nullopt;
  if (word.find('<') != kNotFound) return std::nullopt;

  Heredoc heredoc;
  heredoc.strip_tabs = consume_prefix(word, "-");
  read_heredoc_name(skip_blanks(word), heredoc);
  if (heredoc.name.empty()) return std::nullopt;
  return heredoc;
}

}  // namespace slipway::dockerfile
