// Expands the variables in the arguments of a Dockerfile instruction, and removes quotes and escapes.
//
// A recursive-descent scanner that expands as it reads. The grammar is:
//
//   text      = piece*
//   piece     = character | ESCAPE character | 'literal' | "quoted text with variables" | variable
//   variable  = $NAME | ${NAME} | ${NAME modifier text}
//   modifier  = -  :-  +  :+  ?  :?     choose between the value and the text
//             | #  ##  %  %%            remove a prefix or a suffix that matches the text
//             | /  //                   replace matches; the text is "pattern/replacement"
//
// The value of a variable is never scanned again, so quotes and "$" in a value have no special meaning.

#include "dockerfile/expand.hpp"

#include <re2/re2.h>

#include <optional>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "dockerfile/lines.hpp"
#include "dockerfile/substitute.hpp"

namespace slipway::dockerfile {
namespace {

// The size in bytes of the letter, digit or underscore at the start of `text`, or 0 for any other character.
// As in BuildKit, the letters and digits of all scripts count.
size_t name_character_size(std::string_view text) {
  if (text.empty()) return 0;
  const char c = text.front();
  const bool is_ascii = static_cast<unsigned char>(c) < 0x80;
  if (is_ascii) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    const bool is_digit = c >= '0' && c <= '9';
    return is_letter || is_digit || c == '_' ? 1 : 0;
  }

  static const RE2 kLetterOrDigit(R"([\pL\p{Nd}])");
  std::string_view remaining = text;
  take_character(remaining);
  const size_t size = text.size() - remaining.size();
  return RE2::FullMatch(re2::StringPiece(text.data(), size), kLetterOrDigit) ? size : 0;
}

// Removes the name of a variable from the start of `text`, and returns the name, which may be empty.
// The shell's positional and special parameters, such as $1 and $@, count as names that are never set.
std::string take_variable_name(std::string_view& text) {
  constexpr std::string_view kSpecialParameters = "@*#?-$!";
  const std::string_view digits = take_while(text, kDigits);
  if (!digits.empty()) return std::string(digits);

  const std::string_view start = text;
  if (!text.empty() && kSpecialParameters.find(text.front()) != std::string_view::npos) {
    text.remove_prefix(1);
  } else {
    while (const size_t size = name_character_size(text)) text.remove_prefix(size);
  }
  return std::string(start.substr(0, start.size() - text.size()));
}

// The error of ${NAME:?message}. `problem` is "is empty" or "is not set".
MissingValue missing_value_error(const std::string& name, const std::string& problem,
                                 const std::string& message) {
  constexpr size_t kMaxShownMessageSize = 1000;  // the message may itself be the result of a huge expansion
  std::string cause = name + " " + problem;
  if (!message.empty()) cause += ": " + printable(message.substr(0, kMaxShownMessageSize));
  return MissingValue(
      Error(Fault::Input, cause)
          .remedy("declare the variable with ARG, and give it a default or --build-arg " + name + "=VALUE"));
}

// Whether quotation marks quote text, as in an instruction, or are ordinary characters, as in a heredoc.
enum class Quotes { Special, Ordinary };

// Escape characters are kept in a pattern, where the matcher needs them to tell "\*" from "*".
enum class Escapes { Remove, Keep };

// Scans one text once, from left to right.
class Scanner {
 public:
  struct Piece {
    std::string text;
    bool is_quoted = false;  // blanks in a quoted or escaped piece do not separate words
  };

  Scanner(std::string_view text, VariableLookup& variables, char escape, Quotes quotes,
          PlanSizeBudget& budget)
      : input_(text),
        unread_(text),
        variables_(variables),
        escape_(escape),
        quotes_(quotes),
        budget_(budget) {}

  bool at_end() const { return unread_.empty(); }

  // Must not be called at the end of the text.
  Piece next_piece(Escapes escapes) {
    const char c = take_byte();
    if (c == '$') return {.text = read_variable()};
    if (c == '\'' && quotes_ == Quotes::Special) return {.text = read_single_quoted(), .is_quoted = true};
    if (c == '"' && quotes_ == Quotes::Special) {
      return {.text = read_double_quoted(escapes), .is_quoted = true};
    }
    if (c != escape_) return {.text = std::string(1, c)};

    Piece escaped{.is_quoted = true};
    if (escapes == Escapes::Keep) escaped.text += escape_;
    if (!at_end()) escaped.text += take_byte();
    return escaped;
  }

  std::string read_to_end() {
    std::string result;
    while (!at_end()) append_within_limit(result, next_piece(Escapes::Remove).text);
    return result;
  }

  void append_within_limit(std::string& result, std::string_view addition) const {
    if (result.size() + addition.size() > input_.size() + kMaxValueGrowth) throw value_too_large();
    result += addition;
  }

 private:
  char take_byte() {
    const char c = unread_.front();
    unread_.remove_prefix(1);
    return c;
  }

  // Each of the following read functions starts just after the character that opens its construct.

  std::string read_single_quoted() {
    std::string result(take_until(unread_, "'"));
    if (!consume_prefix(unread_, "'")) throw unclosed_quote_error();
    return result;
  }

  std::string read_double_quoted(Escapes escapes) {
    std::string result;
    while (!at_end()) {
      const char c = take_byte();
      if (c == '"') return result;
      if (c == '$') {
        append_within_limit(result, read_variable());
      } else if (c == escape_) {
        if (escapes == Escapes::Keep) result += escape_;
        // Inside double quotes, only these three characters can be escaped. Otherwise the escape is literal.
        const bool escapes_next =
            unread_.starts_with('"') || unread_.starts_with('$') || unread_.starts_with(escape_);
        result += escapes_next ? take_byte() : escape_;
      } else {
        result += c;
      }
    }
    throw unclosed_quote_error();
  }

  std::string read_variable() {
    const bool has_brace = consume_prefix(unread_, "{");
    const std::string name = take_variable_name(unread_);
    if (!has_brace) return name.empty() ? "$" : value_or_empty(name);

    if (at_end()) throw unclosed_brace_error();
    if (name.empty()) {
      throw syntax_error("a \"${\" has no name after it", "write ${NAME}, or escape the \"$\"");
    }

    if (consume_prefix(unread_, "}")) return value_or_empty(name);
    if (consume_prefix(unread_, "##")) return read_removal(name, Affix::Prefix, MatchLength::Longest);
    if (consume_prefix(unread_, "#")) return read_removal(name, Affix::Prefix, MatchLength::Shortest);
    if (consume_prefix(unread_, "%%")) return read_removal(name, Affix::Suffix, MatchLength::Longest);
    if (consume_prefix(unread_, "%")) return read_removal(name, Affix::Suffix, MatchLength::Shortest);
    if (consume_prefix(unread_, "//")) return read_replacement(name, Occurrences::All);
    if (consume_prefix(unread_, "/")) return read_replacement(name, Occurrences::First);
    return read_conditional(name);
  }

  std::string read_removal(const std::string& name, Affix affix, MatchLength length) {
    const std::string pattern = read_operand('}', Escapes::Keep);
    return remove_affix(value_or_empty(name), pattern, affix, length, budget_);
  }

  std::string read_replacement(const std::string& name, Occurrences occurrences) {
    const std::string pattern = read_operand('/', Escapes::Keep);
    const std::string replacement = read_operand('}', Escapes::Keep);
    return replace_matches(value_or_empty(name), pattern, replacement, occurrences, budget_);
  }

  // Handles ${NAME-text}, ${NAME+text} and ${NAME?text}.
  // With a colon before the operator, an empty variable counts as unset.
  std::string read_conditional(const std::string& name) {
    std::string modifier(1, take_byte());
    const bool has_colon = modifier == ":" && !at_end();
    if (has_colon) modifier += take_byte();

    const char operation = modifier.back();
    if (operation != '-' && operation != '+' && operation != '?') {
      throw syntax_error(
          "the modifier " + quote(modifier) + " is not supported",
          "a Dockerfile supports :- - :+ + :? ? # ## % %% / and //; leave the others to the shell of a RUN");
    }

    std::string operand = read_operand('}', Escapes::Remove);
    const std::optional<std::string> value = look_up(name, VariableUse::Guarded);
    const bool is_set = value && !(has_colon && value->empty());
    if (operation == '+') return is_set ? operand : "";
    if (is_set) return *value;
    if (operation == '-') return operand;
    throw missing_value_error(name, value ? "is empty" : "is not set", operand);
  }

  // Expands the text after a modifier, up to `terminator`, and consumes the terminator.
  // All recursion passes through this function, so the depth is limited here.
  std::string read_operand(char terminator, Escapes escapes) {
    ++depth_;
    if (depth_ > kMaxExpansionDepth) {
      throw limit_error("the nesting of ${...}", kMaxExpansionDepth, "levels",
                        "compute the value in several ARG instructions");
    }

    std::string result;
    while (!unread_.starts_with(terminator)) {
      if (at_end() && terminator == '/') throw missing_slash_error();
      if (at_end()) throw unclosed_brace_error();
      append_within_limit(result, next_piece(escapes).text);
    }
    take_byte();
    --depth_;
    return result;
  }

  std::optional<std::string> look_up(const std::string& name, VariableUse use) {
    const std::string* value = variables_.find(name, use);
    if (value == nullptr) return std::nullopt;
    budget_.spend(value->size());
    return *value;
  }

  std::string value_or_empty(const std::string& name) {
    return look_up(name, VariableUse::Plain).value_or("");
  }

  Error syntax_error(const std::string& cause, std::string remedy) const {
    return Error(Fault::Input, cause + " in " + quote(input_)).remedy(std::move(remedy));
  }

  Error unclosed_quote_error() const {
    return syntax_error("a quote is not closed", "close the quote, or put an escape character before it");
  }

  Error unclosed_brace_error() const { return syntax_error("a \"${\" is not closed", "add the \"}\""); }

  Error missing_slash_error() const {
    return syntax_error("a replacement lacks its second \"/\"", "write ${NAME/pattern/replacement}");
  }

  std::string_view input_;
  std::string_view unread_;
  VariableLookup& variables_;
  char escape_;
  Quotes quotes_;
  PlanSizeBudget& budget_;
  size_t depth_ = 0;
};

}  // namespace

std::string Expander::expand_word(std::string_view text) const {
  return Scanner(text, variables_, escape_, Quotes::Special, budget_).read_to_end();
}

std::string Expander::expand_heredoc(std::string_view text) const {
  return Scanner(text, variables_, '\\', Quotes::Ordinary, budget_).read_to_end();
}

std::vector<std::string> Expander::expand_words(std::string_view text) const {
  // Each blank that separates words is replaced with a NUL, which a Dockerfile cannot contain.
  constexpr char kSeparator = '\0';
  Scanner scanner(text, variables_, escape_, Quotes::Special, budget_);
  std::string separated_words;
  while (!scanner.at_end()) {
    Scanner::Piece piece = scanner.next_piece(Escapes::Remove);
    for (char& c : piece.text) {
      const bool separates_words = !piece.is_quoted && blank_length(std::string_view(&c, 1)) != 0;
      if (separates_words) c = kSeparator;
    }
    scanner.append_within_limit(separated_words, piece.text);
  }

  std::vector<std::string> words = split(separated_words, kSeparator);
  std::erase(words, "");
  return words;
}

}  // namespace slipway::dockerfile
