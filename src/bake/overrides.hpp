#pragma once

// The --set flag, which overrides an attribute of the targets that match a pattern:
//
//   --set 'app-*.args.VERSION=2'    --set 'app.tags+=app:latest'

#include <string>
#include <vector>

#include "bake/target.hpp"

namespace slipway::bake {

struct Override {
  std::string flag_value;  // as the user wrote it
  std::string pattern;
  std::string attribute;  // the name of an attribute in a bake file, or "push" or "load"
  std::string map_key;    // such as VERSION in args.VERSION
  std::string value;
  bool appends = false;  // "+="
};

// "args.NAME" without a value takes the environment variable NAME, and is dropped if NAME is unset.
std::vector<Override> parse_overrides(const std::vector<std::string>& flag_values,
                                      const Environment& environment);

// Whether the name matches a shell pattern, such as "app-*".
bool matches_pattern(const std::string& pattern, const std::string& name);

// Applies the overrides that match the target's name.
// Several overrides of one list are collected, and then replace the list, unless the last has "+=".
void apply_overrides(const std::vector<Override>& overrides, Target& target);

}  // namespace slipway::bake
