#pragma once

// Helpers that run the linter on the text of a Dockerfile.

#include <string>
#include <vector>

#include "base/text.hpp"
#include "check/check.hpp"

namespace slipway::check {

inline std::vector<Finding> findings_in(const std::string& text, const plan::Options& options = {},
                                        const Contexts& contexts = {}) {
  return examine(dockerfile::parse(text, "Dockerfile"), options, contexts);
}

// For example: "DuplicateKey@2 MovingTag@5". Works for findings and for warnings.
template <class Item>
std::string rules_and_lines(const std::vector<Item>& items) {
  std::vector<std::string> words;
  for (const Item& item : items) {
    words.push_back(item.rule + "@" + std::to_string(item.place.value_or(SourceLocation{}).line));
  }
  return join(words, " ");
}

}  // namespace slipway::check
