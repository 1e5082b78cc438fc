#pragma once

// Finds the stages of a Dockerfile by name or by number. All indexes refer to Dockerfile::stages.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dockerfile/dockerfile.hpp"

namespace slipway::plan {

// Stage names are case-insensitive. If several stages have the same name, the last candidate wins.
class StageNames {
 public:
  // `file` must outlive this object.
  explicit StageNames(const dockerfile::Dockerfile& file);

  // The stage that --target names. Throws an input error if there is no such stage.
  size_t find_target(const std::string& name) const;
  // The stage that a name or number in COPY --from or in a mount refers to.
  // Returns nullopt for any other name. Throws an input error for a number that is out of range.
  std::optional<size_t> find_source(const std::string& name) const;
  // The stage that "FROM name" refers to in the stage `child`.
  // Only the stages above the child are candidates.
  std::optional<size_t> find_parent(const std::string& name, size_t child) const;

  bool contains(const std::string& name) const;
  std::vector<std::string> sorted_names() const;
  // The stage's name, or "stage-N" if the stage has none.
  std::string display_name(size_t stage) const;

 private:
  const dockerfile::Dockerfile& file_;
  std::map<std::string, std::vector<size_t>> stages_by_name_;  // each list is in ascending order
};

}  // namespace slipway::plan
