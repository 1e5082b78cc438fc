#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace slipway::dockerfile {

// A wildcard pattern. It is matched by following every position that the text so far can have reached, so the
// time is at most the length of the text times that of the pattern.
class Glob {
 public:
  enum class Kind {
    Name,  // "**" is the same as "*"
    Path,  // "**" crosses directories
  };

  // A malformed pattern is an input error.
  Glob(std::string_view pattern, Kind kind);

  // Whether it matches `path`, or a directory above it.
  bool covers(std::string_view path) const;
  // Whether it may cover a path below `directory`.
  bool may_cover_below(std::string_view directory) const;

 private:
  enum class Type {
    Literal,
    Class,        // one character of a name
    Star,         // any characters of a name
    Any,          // any characters
    Directories,  // takes no character: leads to the Any and the "/" that follow it, or past both
  };
  struct Token {
    Type type = Type::Literal;
    char32_t character = 0;
    bool negated = false;
    std::u32string ranges;  // the first and last character of each

    bool takes(char32_t c) const;
  };
  struct Outcome {
    bool covered = false;
    bool alive = false;  // more text could still match
  };

  static Token read_class(std::string_view& rest, std::string_view pattern);
  void add_double_star(std::string_view& rest);
  void reach(size_t position, std::vector<size_t>& positions, std::vector<bool>& reached) const;
  Outcome run(std::string_view text) const;

  std::vector<Token> tokens_;
  std::string required_;  // text that every match holds, which rules most paths out quickly
};

}  // namespace slipway::dockerfile
