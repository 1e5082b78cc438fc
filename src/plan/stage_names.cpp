// Finds the Dockerfile stage that a name or number in --target, FROM, COPY --from or a mount refers to.

#include "plan/stage_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "base/text.hpp"

namespace slipway::plan {

StageNames::StageNames(const dockerfile::Dockerfile& file) : file_(file) {
  for (size_t stage = 0; stage < file.stages.size(); ++stage) {
    const std::string& name = file.stages[stage].from.name;
    if (!name.empty()) stages_by_name_[name].push_back(stage);
  }
}

size_t StageNames::find_target(const std::string& name) const {
  if (contains(name)) return stages_by_name_.at(lower(name)).back();

  const std::vector<std::string> names = sorted_names();
  std::string remedy = "name a stage with FROM IMAGE AS NAME";
  if (!names.empty()) remedy = "the stages are " + join(names, ", ");
  throw Error(Fault::Input, "the target " + quote(name) + " is not the name of a stage")
      .at({.file = file_.file_name})
      .remedy(suggest(name, names, remedy));
}

std::optional<size_t> StageNames::find_source(const std::string& name) const {
  if (contains(name)) return stages_by_name_.at(lower(name)).back();

  const std::optional<int64_t> number = parse_number<int64_t>(name);
  if (!number) return std::nullopt;
  const size_t stage_count = file_.stages.size();
  if (*number < 0 || static_cast<size_t>(*number) >= stage_count) {
    throw Error(Fault::Input, "no stage has the number " + name)
        .remedy(fmt::format("stages are numbered from 0 to {}; a name, given with AS, is safer",
                            stage_count - 1));
  }
  return static_cast<size_t>(*number);
}

std::optional<size_t> StageNames::find_parent(const std::string& name, size_t child) const {
  if (!contains(name)) return std::nullopt;
  const std::vector<size_t>& stages = stages_by_name_.at(lower(name));
  const auto first_not_above_child = std::ranges::lower_bound(stages, child);
  if (first_not_above_child == stages.begin()) return std::nullopt;
  return *std::prev(first_not_above_child);
}

bool StageNames::contains(const std::string& name) const { return stages_by_name_.contains(lower(name)); }

std::vector<std::string> StageNames::sorted_names() const {
  std::vector<std::string> names;
  names.reserve(stages_by_name_.size());
  for (const auto& [name, stages] : stages_by_name_) names.push_back(name);
  return names;
}

std::string StageNames::display_name(size_t stage) const {
  const std::string& name = file_.stages[stage].from.name;
  return name.empty() ? fmt::format("stage-{}", stage) : name;
}

}  // namespace slipway::plan
