#pragma once

// Merges the findings that repeat one mistake, so that a habit of a file's author is reported once.

#include <vector>

#include "base/finding.hpp"

namespace slipway::check {

// What the message of the remaining finding says about the repeats.
enum class RepeatSummary {
  Lines,  // "(also on lines 7, 9)"
  Count,  // "(and 2 more)", for findings whose lines are not yet the lines of the user's file
};

// Keeps the first finding of each group of repeats, and the order of the findings. Never merges errors.
std::vector<Finding> merge_repeats(std::vector<Finding> findings, RepeatSummary summary);

}  // namespace slipway::check
