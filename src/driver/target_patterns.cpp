// Matches the patterns of --targets against the names of a build file's targets.

#include "driver/target_patterns.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::driver {
namespace {

Error no_match_error(const std::string& pattern, const std::vector<std::string>& names,
                     const std::vector<std::string>& main_names) {
  std::string overview = "the targets are " + join(main_names, ", ");
  if (main_names.empty()) overview = "give each stage a name, as in FROM debian AS app";
  return Error(Fault::Input, "--targets " + quote(pattern) + " matches no target")
      .remedy(has_wildcard(pattern) ? overview : suggest(pattern, names, overview));
}

}  // namespace

bool has_wildcard(const std::string& pattern) { return pattern.find_first_of("*?[") != std::string::npos; }

std::vector<std::string> select_targets(const std::vector<std::string>& patterns,
                                        const std::vector<std::string>& names,
                                        const std::vector<std::string>& main_names) {
  std::vector<std::string> selected;
  for (const std::string& pattern : patterns) {
    const bool starts_with_wildcard = has_wildcard(pattern.substr(0, 1));
    bool has_matched = false;
    for (const std::string& name : starts_with_wildcard ? main_names : names) {
      if (::fnmatch(pattern.c_str(), name.c_str(), 0) != 0) continue;
      has_matched = true;
      if (std::ranges::count(selected, name) == 0) selected.push_back(name);
    }
    if (!has_matched) throw no_match_error(pattern, names, main_names);
  }
  return selected;
}

}  // namespace slipway::driver
