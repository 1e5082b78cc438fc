#pragma once

// The targets and groups of bake files. A target is one build, and a group is a name for several targets.

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bake/entry.hpp"
#include "bake/value.hpp"

namespace slipway::bake {

// The attributes have the meanings that buildx gives them.
// An unset attribute is inherited, whereas an empty list replaces the parent's list.
struct Target {
  using Text = std::optional<std::string>;
  using Switch = std::optional<bool>;
  using List = std::optional<std::vector<std::string>>;
  using Entries = std::optional<std::vector<Entry>>;
  using Map = std::map<std::string, std::string>;

  // Where the attribute with this name was last set. Returns nullopt if no file has set the attribute.
  std::optional<SourceLocation> place_of(const std::string& attribute) const;

  std::string name;
  std::vector<std::string> inherits;
  std::map<std::string, Position> positions;  // by the attribute's name

  Text description, context, dockerfile, dockerfile_inline, stage, network, shm_size, call;
  Switch pull, no_cache;
  List annotations, tags, platforms, no_cache_filter, ulimits, entitlements;
  Entries attestations, cache_from, cache_to, secrets, ssh, outputs;
  Map contexts, args, labels, extra_hosts;
};

// Describes a member of Target, so that reading, merging, overriding and printing need no list of their own.
struct Attribute {
  // What happens to a parent's list. A map is always merged key by key.
  enum class Merge { Replace, Append };

  std::string name;
  std::variant<Target::Text Target::*, Target::Switch Target::*, Target::List Target::*,
               Target::Entries Target::*, Target::Map Target::*>
      member;
  Merge merge = Merge::Replace;
  EntryKind entry_kind = EntryKind::Output;  // for a member of type Entries

  // Returns nullptr if the member has another type than Field. `target` is a Target, which may be const.
  template <class Field, class SomeTarget>
  auto* in(SomeTarget& target) const {
    const auto* pointer = std::get_if<Field Target::*>(&member);
    return pointer ? &(target.**pointer) : nullptr;
  }
};

// In the order in which buildx prints the attributes.
const std::vector<Attribute>& target_attributes();
std::vector<std::string> attribute_names();
// Returns nullptr for an unknown name.
const Attribute* find_attribute(const std::string& name);

// Sets the attribute from a value whose expressions have been evaluated. Null leaves the attribute unset.
void read_attribute(const Attribute& attribute, const Value& value, Target& target);

// Lays `upper` over `target`: a child over its parent, or a later definition over an earlier definition.
void merge_target(Target& target, const Target& upper);

// Removes empty and repeated items from the lists, and empty named contexts.
void normalize_target(Target& target);

// A named context with this prefix is the result of another target.
constexpr std::string_view kTargetPrefix = "target:";

// The value of `call` for a target that is only to be linted. buildx prints "check" as this older word.
constexpr const char* kLintCall = "lint";

struct Group {
  std::string description;
  std::vector<std::string> members;  // names of targets and groups
  Position position;
};

// A variable, as --list shows it.
struct Variable {
  std::string name;
  std::string description;
  std::string type;                  // empty unless the file declares a type
  std::optional<std::string> value;  // a list or a map is shown as JSON
};

// All that the files define, before inheritance and overrides.
struct Definitions {
  // Merges the target over an earlier target with the same name.
  void add(const Target& target);

  std::map<std::string, Target> targets;
  std::map<std::string, Group> groups;
  std::vector<Variable> variables;
};

// Throws an error at `position` unless the name has only letters, digits, "_" and "-".
void check_target_name(const std::string& name, const Position& position);
// Replaces each ".", which the name of a Compose service may have, with "_".
std::string to_target_name(const std::string& name);

}  // namespace slipway::bake
