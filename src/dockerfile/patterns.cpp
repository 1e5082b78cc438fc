// Parses the wildcard patterns of .dockerignore and COPY --exclude, and decides which paths they exclude.
// Also matches single file names, for the wildcards in the sources of a COPY.

#include "dockerfile/patterns.hpp"

#include <utility>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "dockerfile/glob.hpp"
#include "dockerfile/limits.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

// Removes empty and "." components, and resolves ".." lexically, like Go's path.Clean.
// A leading ".." stays in a relative pattern, and is dropped from an absolute pattern.
std::string normalize_pattern(std::string_view pattern) {
  const bool is_absolute = pattern.starts_with('/');
  std::vector<std::string> components;
  for (std::string& component : split(pattern, '/')) {
    if (component.empty() || component == ".") continue;
    if (component != "..") {
      components.push_back(std::move(component));
    } else if (!components.empty() && components.back() != "..") {
      components.pop_back();
    } else if (!is_absolute) {
      components.emplace_back("..");
    }
  }

  if (is_absolute) return "/" + join(components, "/");
  if (components.empty()) return ".";
  return join(components, "/");
}

// Converts a trimmed line of an ignore file to the notation of --exclude.
// Only in an ignore file does a leading slash mean the root of the context, and may a blank follow the "!".
std::string ignore_line_to_pattern(std::string_view line) {
  std::string negation;
  if (consume_prefix(line, "!")) negation = "!";
  line = skip_blanks(line);

  if (line.empty()) return negation;  // parse_rule() reports the lone "!"
  if (line.starts_with('/')) return negation + "." + normalize_pattern(line);
  return negation + "./" + std::string(line);
}

void require_pattern_count_within_limit(size_t count) {
  if (count <= kMaxPatterns) return;
  throw limit_error("the list", kMaxPatterns, "patterns", "cover many paths with one wildcard");
}

}  // namespace

struct PathFilter::Rule {
  Glob glob;
  bool is_negated = false;  // the pattern starts with "!", and so includes what it matches
};

PathFilter::Rule PathFilter::parse_rule(std::string_view pattern) {
  const bool is_negated = consume_prefix(pattern, "!");
  if (pattern.empty()) {
    throw Error(Fault::Input, "no pattern follows \"!\"").remedy("write !PATH to include an excluded path");
  }
  return {.glob = Glob(normalize_pattern(pattern), Glob::Kind::Path), .is_negated = is_negated};
}

void PathFilter::set_rules(std::vector<Rule> rules) {
  if (!rules.empty()) rules_ = std::make_shared<const std::vector<Rule>>(std::move(rules));
}

PathFilter::PathFilter(std::vector<std::string> patterns) {
  std::erase_if(patterns, [](const std::string& pattern) { return trim_blanks(pattern).empty(); });
  require_pattern_count_within_limit(patterns.size());

  std::vector<Rule> rules;
  rules.reserve(patterns.size());
  for (const std::string& pattern : patterns) rules.push_back(parse_rule(trim_blanks(pattern)));
  set_rules(std::move(rules));
}

PathFilter PathFilter::parse_ignore_file(std::string_view bytes, const std::string& file_name) {
  require_small_file(bytes, file_name);
  const std::string text = decode_text(bytes, file_name);

  std::vector<Rule> rules;
  std::string_view unread = text;
  for (int line_number = 1; !unread.empty(); ++line_number) {
    const std::string_view line = take_line(unread);
    const std::string_view trimmed_line = trim_blanks(line);
    // Only a "#" in the first column starts a comment.
    if (line.starts_with('#') || trimmed_line.empty()) continue;

    try {
      require_pattern_count_within_limit(rules.size() + 1);
      rules.push_back(parse_rule(ignore_line_to_pattern(trimmed_line)));
    } catch (Error& error) {
      error.locate(place_at(file_name, line_number, line));
      throw;
    }
  }

  PathFilter filter;
  filter.set_rules(std::move(rules));
  return filter;
}

bool PathFilter::excludes(std::string_view relative_path) const {
  if (empty() || relative_path.empty()) return false;
  for (auto rule = rules_->rbegin(); rule != rules_->rend(); ++rule) {
    if (rule->glob.matches_path_or_parent(relative_path)) return !rule->is_negated;
  }
  return false;
}

bool PathFilter::may_include_below(std::string_view relative_directory) const {
  if (empty()) return false;
  const bool is_root = relative_directory.empty();
  for (auto rule = rules_->rbegin(); rule != rules_->rend(); ++rule) {
    if (rule->is_negated && (is_root || rule->glob.may_match_below(relative_directory))) return true;
    // A rule for the directory also applies to everything below, where it overrides all earlier rules.
    if (!is_root && rule->glob.matches_path_or_parent(relative_directory)) return false;
  }
  return false;
}

bool has_wildcards(std::string_view text) {
  for (size_t position = 0; position < text.size(); ++position) {
    const char c = text[position];
    if (c == '*' || c == '?' || c == '[') return true;
    if (c == '\\') ++position;
  }
  return false;
}

bool match_name(std::string_view pattern, std::string_view name) {
  return Glob(pattern, Glob::Kind::Name).matches_path_or_parent(name);
}

}  // namespace slipway::dockerfile
