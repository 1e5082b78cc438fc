#pragma once

// Parses YAML into values that know their lines.

#include <vector>

#include "bake/value.hpp"

namespace slipway::bake {

// Returns the file's documents, with aliases and merge keys ("<<") expanded.
// An unquoted number or boolean gets its type, but keeps its spelling.
std::vector<Value> parse_yaml_file(const std::shared_ptr<const SourceFile>& file);

// A scalar as Compose writes it into a build argument or a label: the number 3.10 gives "3.1".
std::string compose_scalar_text(const Value& scalar);

}  // namespace slipway::bake
