// Decides from exclusion patterns whether a directory walk includes, skips or only searches an entry.

#include "engine/inputs/filters.hpp"

namespace slipway::engine {

store::Visit apply_patterns(const dockerfile::PathFilter& patterns, const std::string& path,
                            bool is_directory) {
  if (!patterns.excludes(path)) return store::Visit::Include;
  if (is_directory && patterns.may_include_below(path)) return store::Visit::Descend;
  return store::Visit::Skip;
}

store::Filter exclude_filter(const std::vector<std::string>& patterns) {
  if (patterns.empty()) return {};
  return [compiled = dockerfile::PathFilter(patterns)](const std::string& path, bool is_directory) {
    return apply_patterns(compiled, path, is_directory);
  };
}

store::Visit narrow_by_filter(store::Visit earlier, const store::Filter& filter, const std::string& path,
                              bool is_directory) {
  if (earlier == store::Visit::Skip || !filter) return earlier;
  const store::Visit decision = filter(path, is_directory);
  return decision == store::Visit::Include ? earlier : decision;
}

}  // namespace slipway::engine
