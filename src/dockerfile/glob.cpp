#include "dockerfile/glob.hpp"

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "dockerfile/limits.hpp"

namespace slipway::dockerfile {
namespace {

Error malformed(std::string_view pattern) {
  return Error(Fault::Input, "the pattern " + quote(pattern) + " is malformed")
      .remedy(
          R"(write a class as [abc] or [a-z]; for "[" itself write [[], and for a backslash two of them)");
}

char32_t take_class_member(std::string_view& rest, std::string_view pattern) {
  if (rest.starts_with('-') || rest.starts_with(']')) throw malformed(pattern);
  consume_prefix(rest, "\\");
  if (rest.empty()) throw malformed(pattern);
  return take_character(rest);
}

}  // namespace

bool Glob::Token::takes(char32_t c) const {
  if (type == Type::Literal) return c == character;
  if (type == Type::Star) return c != '/';
  if (type != Type::Class) return type == Type::Any;
  bool inside = false;
  for (size_t i = 0; i < ranges.size(); i += 2) inside = inside || (ranges[i] <= c && c <= ranges[i + 1]);
  return c != '/' && inside != negated;
}

Glob::Token Glob::read_class(std::string_view& rest, std::string_view pattern) {
  Token token{.type = Type::Class, .negated = consume_prefix(rest, "^")};
  do {
    const char32_t first = take_class_member(rest, pattern);
    token.ranges += {first, consume_prefix(rest, "-") ? take_class_member(rest, pattern) : first};
  } while (!consume_prefix(rest, "]"));
  return token;
}

// As in Docker, "**" stands for any text at the end, and at the start if plain text follows. Elsewhere it
// stands for whole directories.
void Glob::add_double_star(std::string_view& rest) {
  const bool slash = consume_prefix(rest, "/");
  if (rest.empty() || (!slash && tokens_.empty() && rest.find_first_of("*?[\\") == std::string_view::npos)) {
    tokens_.push_back({Type::Any});
  } else {
    tokens_.insert(tokens_.end(), {{Type::Directories}, {Type::Any}, {Type::Literal, '/'}});
  }
}

Glob::Glob(std::string_view pattern, Kind kind) {
  if (pattern.size() > kLongestPattern)
    throw over_limit("a pattern", kLongestPattern, "bytes", "use a shorter pattern");
  std::string literal;
  for (std::string_view rest = pattern; !rest.empty();) {
    if (rest.starts_with('*') || rest.starts_with('?') || rest.starts_with('[')) literal.clear();
    if (kind == Kind::Path && consume_prefix(rest, "**")) {
      add_double_star(rest);
    } else if (consume_prefix(rest, "*")) {
      tokens_.push_back({Type::Star});
    } else if (consume_prefix(rest, "?")) {
      tokens_.push_back({.type = Type::Class, .negated = true});
    } else if (consume_prefix(rest, "[")) {
      tokens_.push_back(read_class(rest, pattern));
    } else {
      if (consume_prefix(rest, "\\") && rest.empty()) throw malformed(pattern);
      const char* start = rest.data();
      tokens_.push_back({Type::Literal, take_character(rest)});
      literal.append(start, rest.data());
      if (literal.size() > required_.size()) required_ = literal;
    }
  }
}

// Adds `position`, and all that it leads to with no character taken.
void Glob::reach(size_t position, std::vector<size_t>& positions, std::vector<bool>& reached) const {
  const auto add = [&](size_t next) {
    if (reached[next]) return;
    reached[next] = true;
    positions.push_back(next);
  };
  size_t done = positions.size();
  for (add(position); done < positions.size(); ++done) {
    const size_t at = positions[done];
    if (at == tokens_.size() || tokens_[at].type == Type::Literal || tokens_[at].type == Type::Class)
      continue;
    add(at + 1);
    if (tokens_[at].type == Type::Directories) add(at + 3);
  }
}

Glob::Outcome Glob::run(std::string_view text) const {
  std::vector<size_t> positions;
  std::vector<size_t> before;
  std::vector<bool> reached(tokens_.size() + 1);
  reach(0, positions, reached);
  while (!text.empty() && !positions.empty()) {
    const char32_t c = take_character(text);
    if (c == '/' && reached.back()) return {true, true};
    before.swap(positions);
    positions.clear();
    for (const size_t at : before) reached[at] = false;
    for (const size_t at : before) {
      if (at == tokens_.size() || !tokens_[at].takes(c)) continue;
      const bool repeats = tokens_[at].type == Type::Star || tokens_[at].type == Type::Any;
      reach(repeats ? at : at + 1, positions, reached);
    }
  }
  return {reached.back(), !positions.empty()};
}

bool Glob::covers(std::string_view path) const {
  return path.find(required_) != std::string_view::npos && run(path).covered;
}

bool Glob::may_cover_below(std::string_view directory) const {
  return run(std::string(directory) + '/').alive;
}

}  // namespace slipway::dockerfile
