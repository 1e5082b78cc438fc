#pragma once

// The JSON of --print and --list, in the formats of buildx.

#include <string>
#include <vector>

#include "bake/bake.hpp"

namespace slipway::bake {

// The result is itself a bake file. So "${" and "%{" are escaped as "$${" and "%%{" in the attributes in
// which buildx escapes them: annotations, args, dockerfile-inline and labels.
std::string to_json_text(const Selection& selection);
std::string to_json_text(const std::vector<ListedTarget>& targets);
std::string to_json_text(const std::vector<Variable>& variables);

// Undoes that escaping, for a target that buildx has printed.
void unescape_templates(Target& target);

}  // namespace slipway::bake
