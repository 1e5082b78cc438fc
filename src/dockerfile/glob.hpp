#pragma once

// Wildcard patterns for the sources of COPY, for --exclude and for .dockerignore.

#include <string>
#include <string_view>
#include <vector>

namespace slipway::dockerfile {

// A compiled pattern with "*", "**", "?", "[a-z]", "[^a-z]" and backslash escapes.
// Matching never backtracks, so the time is at most the length of the path times the length of the pattern.
class Glob {
 public:
  enum class Kind {
    Name,  // "**" means the same as "*"
    Path,  // "**" also matches "/"
  };

  // Throws an input error if the pattern is malformed or too long.
  Glob(std::string_view pattern, Kind kind);

  // Whether the pattern matches `path` or any parent directory of `path`.
  bool matches_path_or_parent(std::string_view path) const;
  // Whether matches_path_or_parent() could be true for some path below `directory`.
  bool may_match_below(std::string_view directory) const;

 private:
  enum class TokenType {
    Literal,         // one given character
    CharacterClass,  // one character other than "/"; "?" is a negated class with no ranges
    Star,            // any number of characters other than "/"
    AnyText,         // any number of characters, including "/"
    // Consumes no character, and makes the next two tokens optional. Those tokens are AnyText and a "/".
    OptionalDirectories,
  };

  // Both ends are included.
  struct CharacterRange {
    char32_t first = 0;
    char32_t last = 0;
  };

  struct Token {
    TokenType type = TokenType::Literal;
    char32_t character = 0;              // only for Literal
    bool is_negated = false;             // only for CharacterClass
    std::vector<CharacterRange> ranges;  // only for CharacterClass

    bool accepts(char32_t c) const;
    bool repeats() const { return type == TokenType::Star || type == TokenType::AnyText; }
  };

  struct MatchResult {
    bool matches = false;          // the pattern matches the text, or a parent directory in the text
    bool may_match_later = false;  // a longer text could match
  };

  class StateSet;

  // These two functions start just after the "[" or the "**", and remove what they read from `unread`.
  static Token read_character_class(std::string_view& unread, std::string_view pattern);
  void add_double_star(std::string_view& unread);

  // Adds `state` to `states`, with every state that follows from `state` without consuming a character.
  void activate(size_t state, StateSet& states) const;
  MatchResult match(std::string_view text) const;

  std::vector<Token> tokens_;
  // The longest literal part of the pattern. A substring search for this text rejects most paths quickly.
  std::string longest_literal_;
};

}  // namespace slipway::dockerfile
