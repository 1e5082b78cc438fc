// Matches paths against a wildcard pattern, as used in COPY and .dockerignore.
//
// The pattern is run as a nondeterministic finite automaton (NFA).
//
// State N means "the first N tokens have matched the text so far". The state after the last token accepts.
// The matcher keeps the set of all states that the text can have reached, and advances the whole set by one
// character at a time. A pattern such as "*a*a*a*b" therefore costs no exponential time.

#include "dockerfile/glob.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "dockerfile/limits.hpp"

namespace slipway::dockerfile {
namespace {

Error malformed_pattern(std::string_view pattern) {
  return Error(Fault::Input, "the pattern " + quote(pattern) + " is malformed")
      .remedy(R"(write a class as [abc] or [a-z]; write [[] for a literal "[", and \\ for a backslash)");
}

// Removes one character, which a backslash may escape. `pattern` is only for the error message.
char32_t take_literal(std::string_view& unread, std::string_view pattern) {
  consume_prefix(unread, "\\");
  if (unread.empty()) throw malformed_pattern(pattern);
  return take_character(unread);
}

// Like take_literal(), but inside a class, where "-" and "]" must be escaped.
char32_t take_class_member(std::string_view& unread, std::string_view pattern) {
  if (unread.starts_with('-') || unread.starts_with(']')) throw malformed_pattern(pattern);
  return take_literal(unread, pattern);
}

}  // namespace

// A set of states, stored twice: as a list for fast iteration, and as bits for fast lookup.
class Glob::StateSet {
 public:
  explicit StateSet(size_t state_count) : is_member_(state_count) {}

  bool contains(size_t state) const { return is_member_[state]; }
  const std::vector<size_t>& members() const { return members_; }

  void insert(size_t state) {
    if (is_member_[state]) return;
    is_member_[state] = true;
    members_.push_back(state);
  }

  // Empties the set, and leaves its members in `destination`.
  // The two lists swap their buffers, so nothing is allocated.
  void move_members_to(std::vector<size_t>& destination) {
    destination.swap(members_);
    members_.clear();
    for (const size_t state : destination) is_member_[state] = false;
  }

 private:
  std::vector<size_t> members_;
  std::vector<bool> is_member_;
};

Glob::Glob(std::string_view pattern, Kind kind) {
  if (pattern.size() > kMaxPatternSize) {
    throw limit_error("a pattern", kMaxPatternSize, "bytes", "use a shorter pattern");
  }

  std::string literal;  // the literal characters since the last wildcard
  std::string_view unread = pattern;
  while (!unread.empty()) {
    const bool at_wildcard = unread.starts_with('*') || unread.starts_with('?') || unread.starts_with('[');
    if (at_wildcard) literal.clear();

    if (kind == Kind::Path && consume_prefix(unread, "**")) {
      add_double_star(unread);
    } else if (consume_prefix(unread, "*")) {
      tokens_.push_back({.type = TokenType::Star});
    } else if (consume_prefix(unread, "?")) {
      tokens_.push_back({.type = TokenType::CharacterClass, .is_negated = true});
    } else if (consume_prefix(unread, "[")) {
      tokens_.push_back(read_character_class(unread, pattern));
    } else {
      std::string_view bytes = unread;
      tokens_.push_back({.type = TokenType::Literal, .character = take_literal(unread, pattern)});
      bytes.remove_suffix(unread.size());
      consume_prefix(bytes, "\\");
      literal += bytes;
      if (literal.size() > longest_literal_.size()) longest_literal_ = literal;
    }
  }
}

Glob::Token Glob::read_character_class(std::string_view& unread, std::string_view pattern) {
  Token token{.type = TokenType::CharacterClass};
  token.is_negated = consume_prefix(unread, "^");
  do {
    const char32_t first = take_class_member(unread, pattern);
    char32_t last = first;
    if (consume_prefix(unread, "-")) last = take_class_member(unread, pattern);
    token.ranges.push_back({.first = first, .last = last});
  } while (!consume_prefix(unread, "]"));
  return token;
}

// As in Docker, "**" matches any text in two positions: at the end of the pattern, and at the start of a
// pattern that has no other wildcard, such as "**.txt".
// Elsewhere "**" matches zero or more whole directories.
void Glob::add_double_star(std::string_view& unread) {
  const bool has_slash = consume_prefix(unread, "/");
  const bool is_suffix_pattern =
      tokens_.empty() && !has_slash && unread.find_first_of("*?[\\") == std::string_view::npos;
  if (unread.empty() || is_suffix_pattern) {
    tokens_.push_back({.type = TokenType::AnyText});
    return;
  }
  tokens_.push_back({.type = TokenType::OptionalDirectories});
  tokens_.push_back({.type = TokenType::AnyText});
  tokens_.push_back({.type = TokenType::Literal, .character = '/'});
}

bool Glob::Token::accepts(char32_t c) const {
  switch (type) {
    case TokenType::Literal: return c == character;
    case TokenType::Star: return c != '/';
    case TokenType::AnyText: return true;
    case TokenType::OptionalDirectories: return false;
    case TokenType::CharacterClass: break;
  }
  const bool is_in_a_range = std::ranges::any_of(
      ranges, [c](const CharacterRange& range) { return range.first <= c && c <= range.last; });
  return c != '/' && is_in_a_range != is_negated;
}

void Glob::activate(size_t state, StateSet& states) const {
  constexpr size_t kOptionalDirectoriesTokens = 3;  // the token itself, the AnyText and the "/"

  // The new members at the end of the set serve as the work list.
  size_t next_member = states.members().size();
  states.insert(state);
  for (; next_member < states.members().size(); ++next_member) {
    const size_t current = states.members()[next_member];
    if (current == tokens_.size()) continue;

    const Token& token = tokens_[current];
    if (token.repeats()) {
      states.insert(current + 1);
    } else if (token.type == TokenType::OptionalDirectories) {
      states.insert(current + 1);
      states.insert(current + kOptionalDirectoriesTokens);
    }
  }
}

Glob::MatchResult Glob::match(std::string_view text) const {
  const size_t accepting_state = tokens_.size();
  StateSet states(tokens_.size() + 1);
  std::vector<size_t> previous_states;
  activate(0, states);

  while (!text.empty() && !states.members().empty()) {
    const char32_t c = take_character(text);
    const bool matches_parent = c == '/' && states.contains(accepting_state);
    if (matches_parent) return {.matches = true, .may_match_later = true};

    states.move_members_to(previous_states);
    for (const size_t state : previous_states) {
      if (state == accepting_state || !tokens_[state].accepts(c)) continue;
      activate(tokens_[state].repeats() ? state : state + 1, states);
    }
  }
  return {.matches = states.contains(accepting_state), .may_match_later = !states.members().empty()};
}

bool Glob::matches_path_or_parent(std::string_view path) const {
  if (path.find(longest_literal_) == std::string_view::npos) return false;
  return match(path).matches;
}

bool Glob::may_match_below(std::string_view directory) const {
  return match(std::string(directory) + '/').may_match_later;
}

}  // namespace slipway::dockerfile
