#include "dockerfile/heredoc.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

constexpr size_t kNone = std::string_view::npos;

// The index after the quoted text that starts at `at`, or kNone.
size_t skip_quoted(std::string_view line, size_t at) {
  const char mark = line[at];
  for (++at; at < line.size(); ++at) {
    if (line[at] == mark) return at + 1;
    if (line[at] == '\\' && mark == '"') ++at;
  }
  return kNone;
}

// The index after the piece of a word that starts at `at`. Arithmetic is one piece, as its << is a shift.
size_t skip_piece(std::string_view line, size_t at, size_t last_closing) {
  const std::string_view rest = line.substr(at);
  if (rest[0] == '"' || rest[0] == '\'') return skip_quoted(line, at);
  if (rest[0] == '\\') return std::min(at + 2, line.size());
  if (rest.starts_with("$((") && last_closing != kNone && last_closing > at) return line.find("))", at) + 2;
  if (!rest.starts_with("<<")) return at + 1;
  return std::min(line.find_first_not_of(" \t", at + (rest.starts_with("<<-") ? 3 : 2)), line.size());
}

}  // namespace

std::string Heredoc::body() const {
  if (!strip_tabs) return content;
  std::string text;
  for (const char c : content) {
    if (c != '\t' || !(text.empty() || text.back() == '\n')) text += c;
  }
  return text;
}

std::vector<std::string_view> shell_words(std::string_view line) {
  const size_t last_closing = line.rfind("))");
  std::vector<std::string_view> words;
  for (size_t at = 0; at < line.size();) {
    const size_t start = at;
    while (at < line.size() && blank_length(line.substr(at)) == 0) at = skip_piece(line, at, last_closing);
    if (at == kNone) return {};
    if (at > start) words.push_back(line.substr(start, at - start));
    at += blank_length(line.substr(at));
  }
  return words;
}

std::optional<Heredoc> heredoc_opened_by(std::string_view word) {
  word.remove_prefix(std::min(word.size(), word.find_first_not_of("0123456789")));
  if (!consume_prefix(word, "<<") || word.find('<') != kNone) return std::nullopt;
  Heredoc heredoc{.strip_tabs = consume_prefix(word, "-")};
  word = skip_blanks(word);
  char open_quote = 0;
  for (size_t at = 0; at < word.size(); ++at) {
    const char c = word[at];
    const char next = at + 1 < word.size() ? word[at + 1] : '\0';
    const bool escapes =
        open_quote == 0 || (open_quote == '"' && (next == '"' || next == '$' || next == '\\'));
    if (c == '\\' && escapes) {
      if (++at < word.size()) heredoc.name += next;
    } else if (open_quote != 0 ? c == open_quote : (c == '"' || c == '\'')) {
      open_quote = open_quote != 0 ? '\0' : c;
      heredoc.expand = false;
    } else {
      heredoc.name += c;
    }
  }
  if (heredoc.name.empty()) return std::nullopt;
  return heredoc;
}

}  // namespace slipway::dockerfile
