#include "dockerfile/patterns.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "dockerfile/glob.hpp"
#include "dockerfile/limits.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

// Without empty and "." parts, and with ".." applied as far as the text allows.
std::string clean(std::string_view pattern) {
  const bool absolute = pattern.starts_with('/');
  std::vector<std::string> parts;
  for (std::string& part : split(pattern, '/')) {
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (!part.empty() && part != "." && !(absolute && part == "..")) {
      parts.push_back(std::move(part));
    }
  }
  if (absolute) return "/" + join(parts, "/");
  return parts.empty() ? "." : join(parts, "/");
}

void require_room(size_t count) {
  if (count > kMostPatterns)
    throw over_limit("the list", kMostPatterns, "patterns", "cover many paths with one wildcard");
}

}  // namespace

struct PathFilter::Rule {
  Glob glob;
  bool includes = false;
};

PathFilter::Rule PathFilter::make_rule(std::string_view pattern) {
  const bool includes = consume_prefix(pattern, "!");
  if (pattern.empty())
    throw Error(Fault::Input, "no pattern follows \"!\"").remedy("write !PATH to take a path back in");
  return {Glob(clean(pattern), Glob::Kind::Path), includes};
}

PathFilter::PathFilter(std::vector<std::string> patterns) {
  std::erase_if(patterns, [](const std::string& pattern) { return trim_blanks(pattern).empty(); });
  require_room(patterns.size());
  std::vector<Rule> rules;
  rules.reserve(patterns.size());
  for (const std::string& pattern : patterns) rules.push_back(make_rule(trim_blanks(pattern)));
  if (!rules.empty()) rules_ = std::make_shared<const std::vector<Rule>>(std::move(rules));
}

PathFilter PathFilter::parse_ignore_file(std::string_view bytes, const std::string& file_name) {
  require_small_file(bytes, file_name);
  const std::string decoded = decode_text(bytes, file_name);
  std::string_view text = decoded;
  std::vector<Rule> rules;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    std::string_view pattern = trim_blanks(line);
    if (line.starts_with('#') || pattern.empty()) continue;
    std::string rule = consume_prefix(pattern, "!") ? "!" : "";
    pattern = skip_blanks(pattern);
    // Here, unlike in --exclude, a leading slash stands for the top of the context.
    if (!pattern.empty())
      rule += (pattern.starts_with('/') ? "." + clean(pattern) : "./" + std::string(pattern));
    try {
      require_room(rules.size() + 1);
      rules.push_back(make_rule(rule));
    } catch (Error& error) {
      error.locate(place_at(file_name, number, line));
      throw;
    }
  }
  PathFilter filter;
  if (!rules.empty()) filter.rules_ = std::make_shared<const std::vector<Rule>>(std::move(rules));
  return filter;
}

bool PathFilter::excludes(std::string_view relative_path) const {
  if (empty() || relative_path.empty()) return false;
  const auto last = std::find_if(rules_->rbegin(), rules_->rend(),
                                 [&](const Rule& rule) { return rule.glob.covers(relative_path); });
  return last != rules_->rend() && !last->includes;
}

bool PathFilter::may_include_below(std::string_view relative_directory) const {
  if (empty()) return false;
  for (auto rule = rules_->rbegin(); rule != rules_->rend(); ++rule) {
    if (rule->includes && (relative_directory.empty() || rule->glob.may_cover_below(relative_directory)))
      return true;
    // This rule overrides all earlier ones for everything below.
    if (!relative_directory.empty() && rule->glob.covers(relative_directory)) return false;
  }
  return false;
}

bool has_wildcards(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '*' || text[at] == '?' || text[at] == '[') return true;
    if (text[at] == '\\') ++at;
  }
  return false;
}

bool match_name(std::string_view pattern, std::string_view name) {
  return Glob(pattern, Glob::Kind::Name).covers(name);
}

}  // namespace slipway::dockerfile
