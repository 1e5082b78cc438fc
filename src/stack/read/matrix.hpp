#pragma once

// The table [matrix] of a stack (the TOML description of an image), which makes the stack a family of images.
// Each axis of the matrix has several values, and each value is a table that is laid over the stack.
// docs/families.md describes the format.

#include <string>
#include <vector>

#include "base/toml.hpp"
#include "stack/collections.hpp"

namespace slipway::stack {

// One value of each axis.
struct Combination {
  Strings values;      // in the order of the axes; empty for a stack without a matrix
  TomlValue document;  // the stack with those values' tables laid over it, and without [matrix]

  // Such as "hopper-stable". This name follows the name of each of the combination's targets.
  std::string name() const;
};

// The last axis varies fastest. A stack without a matrix has one combination.
std::vector<Combination> read_combinations(const fs::path& file);

// "image" and "hopper-stable" give "image-hopper-stable". An empty `combination` leaves `target` unchanged.
std::string target_in_combination(const std::string& target, const std::string& combination);

}  // namespace slipway::stack
