// Sums up the failures of a command's targets as one error.

#include "driver/target_result.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace slipway::driver {
namespace {

// The targets that need one step share the step's failure.
struct SharedFailure {
  Error error;
  std::vector<std::string> targets;
};

std::vector<SharedFailure> group_failures(const std::vector<TargetResult>& results) {
  std::vector<SharedFailure> groups;
  for (const TargetResult& result : results) {
    if (!result.failure) continue;
    const Error& error = *result.failure;
    const auto group = std::ranges::find_if(groups, [&](const SharedFailure& other) {
      return other.error.place() == error.place() && std::string_view(other.error.what()) == error.what();
    });
    if (group == groups.end()) {
      groups.push_back({.error = error, .targets = {result.name}});
    } else {
      group->targets.push_back(result.name);
    }
  }
  return groups;
}

std::string line_about(const SharedFailure& failure) {
  std::string line = join(failure.targets, ", ") + ": ";
  if (const std::optional<SourceLocation>& place = failure.error.place()) {
    line += place->line > 0 ? fmt::format("{}:{}: ", place->file, place->line) : place->file + ": ";
  }
  line += replace_all(failure.error.what(), "\n", "\n  ");
  if (!failure.error.remedy().empty()) line += "; " + failure.error.remedy();
  return line;
}

}  // namespace

void require_success(const std::vector<TargetResult>& results) {
  std::vector<SharedFailure> groups = group_failures(results);
  if (groups.empty()) return;
  if (results.size() == 1) throw Error(groups.front().error);

  // A stop is only the consequence of another failure.
  const auto is_stop = [](const SharedFailure& group) { return group.error.fault() == Fault::Interrupted; };
  if (!std::ranges::all_of(groups, is_stop)) std::erase_if(groups, is_stop);
  // A fault of the host comes first, because a damaged store is repaired only after such a fault.
  std::stable_partition(groups.begin(), groups.end(),
                        [](const SharedFailure& group) { return group.error.fault() == Fault::Host; });

  const Error& first = groups.front().error;
  std::string cause = join(groups.front().targets, ", ") + ": " + first.what();
  for (size_t i = 1; i < groups.size(); ++i) cause += "\n" + line_about(groups[i]);

  Error summary = Error(first.fault(), cause).remedy(first.remedy()).kind(first.kind());
  if (first.place()) summary.locate(*first.place());
  throw std::move(summary);
}

}  // namespace slipway::driver
