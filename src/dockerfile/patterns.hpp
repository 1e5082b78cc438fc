#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::dockerfile {

// The patterns of a .dockerignore file or of COPY --exclude. The last pattern that matches a path, or a
// directory above it, decides; one that starts with "!" takes the path back in. "**" stands for any number of
// directories.
//
// Paths are clean and relative: "a/b". A filter never changes, so threads may share it.
class PathFilter {
 public:
  PathFilter() = default;
  // A malformed pattern is an input error.
  explicit PathFilter(std::vector<std::string> patterns);
  static PathFilter parse_ignore_file(std::string_view bytes, const std::string& file_name);

  bool empty() const { return rules_ == nullptr; }
  bool excludes(std::string_view relative_path) const;
  // False if no "!" pattern can match below this directory. A walk need not enter it then, if it is excluded.
  bool may_include_below(std::string_view relative_directory) const;

 private:
  struct Rule;
  static Rule make_rule(std::string_view pattern);
  std::shared_ptr<const std::vector<Rule>> rules_;
};

// Whether `text` holds a "*", "?" or "[" that no backslash escapes.
bool has_wildcards(std::string_view text);

// Matches one part of a path against "*", "?", "[a-z]", "[^a-z]" and "\x". A malformed pattern is an input
// error.
bool match_name(std::string_view pattern, std::string_view name);

}  // namespace slipway::dockerfile
