#include "dockerfile/expand.hpp"

#include <re2/re2.h>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "dockerfile/lines.hpp"
#include "dockerfile/substitute.hpp"

namespace slipway::dockerfile {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The length of the letter, digit or underscore that `text` starts with, or 0.
size_t name_character_length(std::string_view text) {
  if (text.empty()) return 0;
  const char c = text.front();
  if (static_cast<unsigned char>(c) < 0x80) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ? 1 : 0;
  }
  static const RE2 letter(R"([\pL\p{Nd}])");
  std::string_view rest = text;
  take_character(rest);
  const size_t length = text.size() - rest.size();
  return RE2::FullMatch(re2::StringPiece(text.data(), length), letter) ? length : 0;
}

enum class Quotes { Special, Ordinary };
enum class Escapes { Remove, Keep };

// One pass over one word. The functions call each other as the forms nest, up to kDeepestNesting.
class Scanner {
 public:
  Scanner(std::string_view text, Variables& variables, char escape, Quotes quotes, Budget& budget)
      : whole_(text), text_(text), variables_(variables), escape_(escape), quotes_(quotes), budget_(budget) {}

  struct Piece {
    std::string text;
    bool protects_blanks = false;
  };

  bool done() const { return text_.empty(); }

  Piece next(Escapes escapes) {
    const char c = take();
    if (c == '$') return {after_dollar()};
    if (c == '\'' && quotes_ == Quotes::Special) return {single_quoted(), true};
    if (c == '"' && quotes_ == Quotes::Special) return {double_quoted(escapes), true};
    if (c != escape_) return {std::string(1, c)};
    Piece piece{escapes == Escapes::Keep ? std::string(1, c) : "", true};
    if (!done()) piece.text += take();
    return piece;
  }

  void append(std::string& text, std::string_view more) const {
    if (text.size() + more.size() > whole_.size() + kLargestValue) throw value_too_large();
    text += more;
  }

 private:
  char take() {
    const char c = text_.front();
    text_.remove_prefix(1);
    return c;
  }

  Error fault(const std::string& cause, std::string remedy) const {
    return Error(Fault::Input, cause + " in " + quote(whole_)).remedy(std::move(remedy));
  }

  Error open_quote() const {
    return fault("a quote is not closed", "close it, or put an escape character before it");
  }

  std::string single_quoted() {
    const size_t end = text_.find('\'');
    if (end == std::string_view::npos) throw open_quote();
    std::string text(text_.substr(0, end));
    text_.remove_prefix(end + 1);
    return text;
  }

  std::string double_quoted(Escapes escapes) {
    for (std::string text; !done();) {
      char c = take();
      if (c == '"') return text;
      if (c == '$') {
        append(text, after_dollar());
        continue;
      }
      if (c == escape_ && escapes == Escapes::Keep) text += c;
      if (c == escape_ && (text_.starts_with('"') || text_.starts_with('$') || text_.starts_with(escape_)))
        c = take();
      text += c;
    }
    throw open_quote();
  }

  std::string until(char stop, Escapes escapes) {
    if (++depth_ > kDeepestNesting) {
      throw over_limit("the nesting of ${...}", kDeepestNesting, "levels",
                       "compute the value in several ARG instructions");
    }
    std::string text;
    while (!text_.starts_with(stop)) {
      if (done()) throw unclosed(stop);
      append(text, next(escapes).text);
    }
    take();
    --depth_;
    return text;
  }

  Error unclosed(char stop) const {
    if (stop == '/')
      return fault("a replacement lacks its second \"/\"", "write ${NAME/pattern/replacement}");
    return fault("a \"${\" is not closed", "add the \"}\"");
  }

  // Positional and special parameters, such as $1 and $@, are names that are never set.
  std::string take_name() {
    const std::string_view start = text_;
    if (!done() && is_digit(text_.front())) {
      while (!done() && is_digit(text_.front())) take();
    } else if (!done() && std::string_view("@*#?-$!").find(text_.front()) != std::string_view::npos) {
      take();
    } else {
      while (const size_t length = name_character_length(text_)) text_.remove_prefix(length);
    }
    return std::string(start.substr(0, start.size() - text_.size()));
  }

  std::optional<std::string> look_up(const std::string& name, Use use) {
    const std::string* value = variables_.find(name, use);
    if (value == nullptr) return std::nullopt;
    budget_.spend(value->size());
    return *value;
  }

  std::string value_of(const std::string& name) { return look_up(name, Use::Plain).value_or(""); }

  std::string after_dollar() {
    const bool braced = consume_prefix(text_, "{");
    const std::string name = take_name();
    if (!braced) return name.empty() ? "$" : value_of(name);
    if (done()) throw unclosed('}');
    if (name.empty()) throw fault("a \"${\" has no name after it", "write ${NAME}, or escape the \"$\"");
    const char modifier = take();
    if (modifier == '}') return value_of(name);
    if (modifier == '#' || modifier == '%') return trimmed(name, modifier);
    if (modifier == '/') return replaced(name);
    const bool colon = modifier == ':' && !done();
    return chosen(name, colon ? std::string{':', take()} : std::string{modifier});
  }

  std::string trimmed(const std::string& name, char modifier) {
    const Reach reach = consume_prefix(text_, std::string(1, modifier)) ? Reach::Longest : Reach::Shortest;
    const std::string pattern = until('}', Escapes::Keep);
    return remove_match(value_of(name), pattern, modifier == '#' ? End::Front : End::Back, reach, budget_);
  }

  std::string replaced(const std::string& name) {
    const Count count = consume_prefix(text_, "/") ? Count::All : Count::First;
    const std::string pattern = until('/', Escapes::Keep);
    const std::string replacement = until('}', Escapes::Keep);
    return replace_matches(value_of(name), pattern, replacement, count, budget_);
  }

  std::string chosen(const std::string& name, const std::string& modifier) {
    const char kind = modifier.back();
    if (kind != '-' && kind != '+' && kind != '?') {
      throw fault(
          "the modifier " + quote(modifier) + " is not supported",
          "a Dockerfile knows :- - :+ + :? ? # ## % %% / and //; leave the others to the shell of a RUN");
    }
    std::string word = until('}', Escapes::Remove);
    const std::optional<std::string> value = look_up(name, Use::Guarded);
    const bool present = value && (modifier.size() == 1 || !value->empty());
    if (kind == '+') return present ? word : "";
    if (present) return *value;
    if (kind == '-') return word;
    const std::string cause = name + (value ? " is empty" : " is not set");
    throw MissingValue(
        Error(Fault::Input, word.empty() ? cause : cause + ": " + printable(word.substr(0, 1000)))
            .remedy("declare it with ARG, and give it a default or --build-arg " + name + "=VALUE"));
  }

  std::string_view whole_;
  std::string_view text_;
  Variables& variables_;
  char escape_;
  Quotes quotes_;
  Budget& budget_;
  size_t depth_ = 0;
};

std::string scan_all(Scanner scanner) {
  std::string text;
  while (!scanner.done()) scanner.append(text, scanner.next(Escapes::Remove).text);
  return text;
}

}  // namespace

std::string Expander::word(std::string_view text) const {
  return scan_all({text, variables_, escape_, Quotes::Special, budget_});
}

std::string Expander::document(std::string_view text) const {
  return scan_all({text, variables_, '\\', Quotes::Ordinary, budget_});
}

std::vector<std::string> Expander::words(std::string_view text) const {
  Scanner scanner(text, variables_, escape_, Quotes::Special, budget_);
  std::string joined;  // with a NUL between words
  while (!scanner.done()) {
    Scanner::Piece piece = scanner.next(Escapes::Remove);
    for (char& c : piece.text) {
      if (!piece.protects_blanks && blank_length({&c, 1}) != 0) c = '\0';
    }
    scanner.append(joined, piece.text);
  }
  std::vector<std::string> words = split(joined, '\0');
  std::erase(words, "");
  return words;
}

}  // namespace slipway::dockerfile
