#pragma once

// Selects files by wildcard: ignore files, COPY --exclude, and the sources of COPY.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::dockerfile {

// The patterns of a .dockerignore file, or of the --exclude flags of one COPY.
//
// A pattern applies to each path that it matches, and to everything below such a path.
// The last pattern that applies decides. That pattern excludes the path, unless the pattern starts with "!".
// "**" matches any number of directories.
//
// All paths are normalised and relative, such as "a/b". A filter is immutable, and therefore thread-safe.
class PathFilter {
 public:
  // Excludes nothing.
  PathFilter() = default;
  // Throws an input error for a malformed pattern.
  explicit PathFilter(std::vector<std::string> patterns);
  // Throws an input error, with the line, for a malformed pattern.
  static PathFilter parse_ignore_file(std::string_view bytes, const std::string& file_name);

  bool empty() const { return rules_ == nullptr; }
  bool excludes(std::string_view relative_path) const;
  // Whether a "!" pattern could include some path below a directory.
  // If not, and if the directory is excluded, a walk of the file tree can skip the directory.
  bool may_include_below(std::string_view relative_directory) const;

 private:
  struct Rule;
  static Rule parse_rule(std::string_view pattern);
  void set_rules(std::vector<Rule> rules);

  std::shared_ptr<const std::vector<Rule>> rules_;  // null if there are no rules
};

// Whether `text` contains a "*", "?" or "[" that no backslash escapes.
bool has_wildcards(std::string_view text);

// Matches one component of a path against a pattern with "*", "?", "[a-z]", "[^a-z]" and backslash escapes.
// Throws an input error for a malformed pattern.
bool match_name(std::string_view pattern, std::string_view name);

}  // namespace slipway::dockerfile
