// Expands groups, applies `inherits` and --set, and adds the targets that named contexts refer to.
//
// As in buildx, an override is applied to each target as soon as its parents are merged. So an override of a
// parent reaches the children, unless a child sets the attribute itself.

#include "bake/selection.hpp"

#include <algorithm>
#include <set>

#include "bake/paths.hpp"
#include "base/text.hpp"

namespace slipway::bake {
namespace {

class Selector {
 public:
  Selector(const Definitions& definitions, const std::vector<Override>& overrides)
      : definitions_(definitions), overrides_(overrides) {}

  Selection select(const std::vector<std::string>& patterns) {
    std::set<std::string> names;
    for (const std::string& pattern : patterns) {
      for (const std::string& name : expand_pattern(to_target_name(pattern))) names.insert(name);
    }
    for (const std::string& name : names) add_member(name, std::nullopt, 0);
    describe_default_group(names);

    std::vector<std::string> selected;
    for (const auto& [name, target] : selection_.targets) selected.push_back(name);
    for (const std::string& name : selected) add_linked_targets({name});
    return std::move(selection_);
  }

 private:
  std::vector<std::string> expand_pattern(const std::string& pattern) const {
    std::vector<std::string> names = defined_names(definitions_);
    std::erase_if(names, [&](const std::string& name) { return !matches_pattern(pattern, name); });
    if (names.empty()) throw unknown_name(pattern, std::nullopt);
    return names;
  }

  Error unknown_name(const std::string& name, const std::optional<SourceLocation>& place) const {
    std::string remedy =
        suggest(name, defined_names(definitions_), "slipway bake --list targets shows the names");
    if (definitions_.groups.contains(name))
      remedy = "that name is a group or a matrix; name one of its targets";
    if (definitions_.targets.empty())
      remedy = "the files define no target; add one, or a service with `build`";

    Error error = Error(Fault::Input, "no target is named " + quote(name)).remedy(remedy);
    if (place) error.locate(*place);
    return error;
  }

  static void check_depth(size_t depth, const std::string& name) {
    if (depth <= kMaxNesting) return;
    throw Error(Fault::Input, "the chain of groups or targets that leads to " + quote(name) + " is too long")
        .remedy("use at most " + std::to_string(kMaxNesting) + " levels");
  }

  // A group hides a target of the same name, except from the group's own members.
  void add_member(const std::string& name, const std::optional<SourceLocation>& place, size_t depth) {
    check_depth(depth, name);
    const auto group = definitions_.groups.find(name);
    if (group == definitions_.groups.end() || open_groups_.contains(name)) {
      selection_.targets[name] = finished_target(name, place);
      return;
    }
    if (!selection_.groups.insert(*group).second) return;

    open_groups_.insert(name);
    const SourceLocation group_place = group->second.position.place();
    for (const std::string& member : group->second.members) add_member(member, group_place, depth + 1);
    open_groups_.erase(name);
  }

  void describe_default_group(std::set<std::string> names) {
    if (selection_.groups.contains("default")) names.erase("default");
    std::vector<std::string>& members = selection_.groups["default"].members;
    names.insert(members.begin(), members.end());
    members.assign(names.begin(), names.end());
  }

  // The target with its parents and overrides. As in buildx, a cycle of `inherits` ends where it closes.
  const Target& inherited_target(const std::string& name, const std::optional<SourceLocation>& place,
                                 size_t depth) {
    check_depth(depth, name);
    if (!definitions_.targets.contains(name)) throw unknown_name(name, place);
    if (!inherited_.try_emplace(name).second) return inherited_.at(name);

    const Target& own = definitions_.targets.at(name);
    Target target{.name = name};
    for (const std::string& parent : own.inherits) {
      merge_target(target, inherited_target(parent, own.place_of("inherits"), depth + 1));
    }
    merge_target(target, own);
    target.inherits.clear();
    apply_overrides(overrides_, target);
    normalize_target(target);
    return inherited_[name] = std::move(target);
  }

  Target finished_target(const std::string& name, const std::optional<SourceLocation>& place) {
    Target target = inherited_target(name, place, 0);
    target.context = resolve_path("", target.context.value_or("."));
    if (target.dockerfile.value_or("").empty()) target.dockerfile = "Dockerfile";
    if (target.call == "check") target.call = kLintCall;
    return target;
  }

  // `chain` ends with the target to look at, and each of its targets needs the next.
  void add_linked_targets(const std::vector<std::string>& chain) {
    const Target& target = selection_.targets.at(chain.back());
    check_depth(chain.size(), target.name);
    if (linked_.contains(target.name)) return;

    for (const auto& [context_name, source] : target.contexts) {
      if (!source.starts_with(kTargetPrefix)) continue;
      const std::string needed = source.substr(kTargetPrefix.size());
      const std::optional<SourceLocation> place = target.place_of("contexts");

      std::vector<std::string> longer_chain = chain;
      longer_chain.push_back(needed);
      if (std::ranges::count(chain, needed) > 0) {
        Error error =
            Error(Fault::Input, "the contexts of the targets form a cycle: " + join(longer_chain, " -> "))
                .remedy("move what the targets share into a target of its own");
        if (place) error.locate(*place);
        throw error;
      }

      if (!selection_.targets.contains(needed)) {
        Target dependency = finished_target(needed, place);
        dependency.outputs = {Entry{{"type", "cacheonly"}}};
        selection_.targets[needed] = std::move(dependency);
      }
      add_linked_targets(longer_chain);
    }
    linked_.insert(target.name);
  }

  const Definitions& definitions_;
  const std::vector<Override>& overrides_;
  Selection selection_;
  std::set<std::string> open_groups_;        // the groups whose members are being added
  std::map<std::string, Target> inherited_;  // a target is empty while its parents are being merged
  std::set<std::string> linked_;             // the targets whose named contexts have been followed
};

void check_override_patterns(const Definitions& definitions, const std::vector<Override>& overrides) {
  for (const Override& change : overrides) {
    const bool has_match = std::ranges::any_of(definitions.targets, [&](const auto& target) {
      return matches_pattern(change.pattern, target.first);
    });
    if (has_match) continue;
    throw Error(Fault::Input, "--set: no target matches " + quote(change.pattern))
        .remedy("name targets, not a group or a matrix; slipway bake --list targets shows the names");
  }
}

}  // namespace

Selection select_targets(const Definitions& definitions, const std::vector<std::string>& names,
                         const std::vector<Override>& overrides) {
  check_override_patterns(definitions, overrides);
  Selector selector(definitions, overrides);
  if (names.empty()) return selector.select({"default"});
  return selector.select(names);
}

std::vector<std::string> defined_names(const Definitions& definitions) {
  std::set<std::string> names;
  for (const auto& [name, group] : definitions.groups) names.insert(name);
  for (const auto& [name, target] : definitions.targets) names.insert(name);
  return {names.begin(), names.end()};
}

}  // namespace slipway::bake
