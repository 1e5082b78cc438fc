// Splits Python source into statements. A statement ends at a line end or a semicolon, unless that character
// is inside brackets, a string or a comment. An audit reads thousands of files, so most bytes are only
// skipped.

#include "audit/python/statements.hpp"

#include <algorithm>
#include <array>

#include "audit/readers/script.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

using ByteSet = std::array<bool, 256>;

constexpr ByteSet byte_set(std::string_view members) {
  ByteSet set{};
  for (const char member : members) set[static_cast<unsigned char>(member)] = true;
  return set;
}

constexpr ByteSet kIdentifierBytes =
    byte_set("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
constexpr ByteSet kSpecialInCode = byte_set("\n#\\'\"()[]{}:;");
constexpr ByteSet kSpecialInString = byte_set("\n\\'\"");

bool is_identifier_byte(char byte) { return kIdentifierBytes[static_cast<unsigned char>(byte)]; }

bool starts_compound_statement(std::string_view word) {
  constexpr std::array<std::string_view, 14> kKeywords{"if",      "elif",  "else",  "try",   "except",
                                                       "finally", "with",  "for",   "while", "def",
                                                       "class",   "async", "match", "case"};
  return std::ranges::find(kKeywords, word) != kKeywords.end();
}

class StatementSplitter {
 public:
  explicit StatementSplitter(std::string_view source) : source_(source) {}

  std::vector<PythonStatement> split() {
    while (position_ < source_.size()) read_line();
    return std::move(statements_);
  }

 private:
  // Returns the next of these bytes, and moves past it. The end of the source counts as a line end.
  char skip_through(const ByteSet& special) {
    const std::string_view rest = source_.substr(std::min(position_, source_.size()));
    const auto* found =
        std::find_if(rest.begin(), rest.end(), [&](unsigned char byte) { return special[byte]; });
    position_ = found - source_.begin() + 1;
    return found == rest.end() ? '\n' : *found;
  }

  void skip_escaped_byte() {
    if (source_.substr(position_).starts_with("\r\n")) ++position_;
    ++position_;
  }

  // Starts after the first quote.
  void skip_string(char quote) {
    const std::string closing(3, quote);
    if (source_.substr(position_ - 1).starts_with(closing)) {
      skip_long_string(closing);
      return;
    }
    while (position_ < source_.size()) {
      const char byte = skip_through(kSpecialInString);
      if (byte == '\\') skip_escaped_byte();
      if (byte == '\n' || byte == quote) return;
    }
  }

  // Documentation makes up much of a file, and find() passes it quickly.
  void skip_long_string(const std::string& closing) {
    size_t end = source_.find(closing, position_ + 2);
    const auto is_escaped = [&] { return (end - source_.find_last_not_of('\\', end - 1)) % 2 == 0; };
    while (end != std::string_view::npos && is_escaped()) end = source_.find(closing, end + 1);
    position_ = std::min(end, source_.size()) + closing.size();
  }

  void read_line() {
    const size_t line_start = position_;
    while (position_ < source_.size() && (source_[position_] == ' ' || source_[position_] == '\t'))
      ++position_;
    size_t indent = position_ - line_start;

    char end = ';';
    while (end != '\n') {
      end = read_statement(indent);
      if (end == ':') ++indent;
    }
  }

  // Returns the byte that ended the statement: a line end, a semicolon or a colon.
  char read_statement(size_t indent) {
    const size_t start = std::min(position_, source_.size());
    int open_brackets = 0;
    while (true) {
      const char byte = skip_through(kSpecialInCode);
      const size_t end = position_ - 1;
      if (byte == '\\') skip_escaped_byte();
      if (byte == '\'' || byte == '"') skip_string(byte);
      if (byte == '(' || byte == '[' || byte == '{') ++open_brackets;
      if (byte == ')' || byte == ']' || byte == '}') --open_brackets;
      if (byte == '#') position_ = std::min(source_.find('\n', position_), source_.size()) + 1;

      const bool is_line_end = byte == '\n' || byte == '#';
      if (!is_line_end && byte != ';' && byte != ':') continue;
      if (open_brackets > 0 && position_ <= source_.size()) continue;

      const PythonStatement statement{.text = trim(source_.substr(start, end - start)), .indent = indent};
      if (byte == ':' && !starts_compound_statement(statement.first_word())) continue;
      if (!statement.text.empty()) statements_.push_back(statement);
      return is_line_end ? '\n' : byte;
    }
  }

  std::string_view source_;
  size_t position_ = 0;  // may lie past the end
  std::vector<PythonStatement> statements_;
};

}  // namespace

std::string_view PythonStatement::first_word() const {
  return text.substr(0, std::ranges::find_if_not(text, is_identifier_byte) - text.begin());
}

std::vector<PythonStatement> split_python_statements(std::string_view source) {
  consume_prefix(source, kByteOrderMark);
  return StatementSplitter(source).split();
}

bool is_python_identifier(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_identifier_byte);
}

}  // namespace slipway::audit
