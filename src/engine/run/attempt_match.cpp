// Compares the variables, the base and the instruction of a failed run with those of a step that is about to
// run, and words the differences for the user.

#include "engine/run/attempt_match.hpp"

#include <set>
#include <vector>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "engine/run/variable_secrets.hpp"

namespace slipway::engine {
namespace {

using Environment = std::vector<std::string>;

// A message names at most this many variables.
constexpr size_t kMostNamedVariables = 4;

std::set<std::string> variable_names(const Environment& env) {
  std::set<std::string> names;
  for (const std::string& entry : env) names.insert(cut(entry, '=').before);
  return names;
}

std::string describe_old_value(const std::string& name, const Environment& old_env) {
  const std::optional<std::string> value = get_variable(old_env, name);
  if (!value) return "without " + printable(name);
  const bool is_secret = !secrets_in_variable(name + "=" + *value).empty();
  if (is_secret) return "with another value of " + printable(name);
  return "with " + printable(name) + "=" + quote(*value);
}

// Says what `old_env` had for those of `names` whose values differ. Empty if none differs.
std::string describe_differences(const std::set<std::string>& names, const Environment& old_env,
                                 const Environment& new_env) {
  std::vector<std::string> phrases;
  for (const std::string& name : names) {
    if (get_variable(old_env, name) != get_variable(new_env, name)) {
      phrases.push_back(describe_old_value(name, old_env));
    }
  }
  if (phrases.size() > kMostNamedVariables) {
    phrases.resize(kMostNamedVariables);
    phrases.emplace_back("with further differences");
  }
  return join(phrases, " and ");
}

std::optional<AttemptMatch> find_other_variables(const Environment& old_variables, const PendingStep& step) {
  std::set<std::string> names = variable_names(old_variables);
  names.merge(variable_names(step.identity.variables));
  const std::string difference = describe_differences(names, old_variables, step.identity.variables);
  if (difference.empty()) return std::nullopt;
  return AttemptMatch{.kind = AttemptMatch::Kind::Variant, .difference = difference};
}

// Slipway 0.1.0 recorded only the whole environment, which mixes the variables of the cache key with others,
// such as those of --build-env. A variable that only the old environment has may be of either sort.
std::optional<AttemptMatch> find_other_environment(const Environment& old_env, const PendingStep& step) {
  const Environment& new_env = step.process.env;
  const std::string difference =
      describe_differences(variable_names(step.identity.variables), old_env, new_env);
  if (!difference.empty()) return AttemptMatch{.kind = AttemptMatch::Kind::Variant, .difference = difference};

  std::set<std::string> only_old_names = variable_names(old_env);
  for (const std::string& name : variable_names(new_env)) only_old_names.erase(name);
  if (only_old_names.empty()) return std::nullopt;
  return AttemptMatch{.kind = AttemptMatch::Kind::PerhapsVariant,
                      .difference = describe_differences(only_old_names, old_env, new_env)};
}

// Objects that were compiled on one base image may not suit another.
bool has_other_base(const StepPlace& old, const StepPlace& present) {
  if (!old.surroundings || !present.surroundings) return false;
  const bool has_same_signature = old.surroundings->signature == present.surroundings->signature;
  return !has_same_signature && old.surroundings->base != present.surroundings->base;
}

}  // namespace

AttemptMatch match_attempt(const StepPlace& place, const std::optional<StepIdentity>& identity,
                           const ProcessSpec& process, const PendingStep& step) {
  if (identity && identity->key == step.identity.key) return {.kind = AttemptMatch::Kind::SameInstruction};

  std::optional<AttemptMatch> variant;
  if (identity) {
    variant = find_other_variables(identity->variables, step);
  } else {
    variant = find_other_environment(process.env, step);
  }
  if (variant) return *variant;

  if (has_other_base(place, step.place)) {
    return {.kind = AttemptMatch::Kind::PerhapsVariant, .difference = "on another base"};
  }
  // An argument that the step does not see may still have shaped the files that the step reads.
  if (identity && identity->build_arguments != step.identity.build_arguments) {
    return {.kind = AttemptMatch::Kind::PerhapsVariant, .difference = "with other build arguments"};
  }
  const bool is_unedited = place.title == step.place.title && process.args == step.process.args;
  if (is_unedited) return {.kind = AttemptMatch::Kind::SameInstruction};
  return {.kind = AttemptMatch::Kind::EditedInstruction};
}

}  // namespace slipway::engine
