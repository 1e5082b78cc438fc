// The JSON form of a bake file follows HCL's rules for JSON. A "block" is a named map:
//
//   {"variable": {"TAG": {"default": "dev"}},
//    "group":    {"default": {"targets": ["app"]}},
//    "target":   {"app": {"name": "app-${gpu}", "matrix": {"gpu": ["a100", "h100"]}, "tags":
//    ["app:${TAG}"]}}}
//
// A list of maps may stand for each map of blocks, and for each block. The key "//" is a comment.

#include "bake/json/json_form.hpp"

#include <algorithm>
#include <set>

#include "bake/json/expressions.hpp"
#include "bake/json/variables.hpp"
#include "base/text.hpp"

namespace slipway::bake {
namespace {

// A mistake in a matrix should not fill the memory. No host builds this many images at once.
constexpr size_t kMaxMatrixSize = 10000;

// One value for each axis of a matrix, by the name of the axis.
using Combination = std::map<std::string, Value>;

std::vector<Value> one_or_many(const Value& value) {
  if (value.is_list()) return value.children;
  return {value};
}

// The blocks of one type, in the order of the files. A block's key is its name.
std::vector<Value> blocks_of_type(const std::vector<Value>& sections, const std::string& type) {
  std::vector<Value> blocks;
  for (const Value& section : sections) {
    if (section.key != type) continue;
    for (const Value& blocks_by_name : one_or_many(section)) {
      for (const Value& named : blocks_by_name.members()) {
        for (Value& block : one_or_many(named)) {
          if (!block.is_null()) blocks.push_back(std::move(block));
        }
      }
    }
  }
  return blocks;
}

class JsonFormReader {
 public:
  JsonFormReader(const Environment& environment, Definitions& definitions, std::vector<Warning>& warnings)
      : variables_(environment), definitions_(definitions), warnings_(warnings) {}

  // `sections` are the top-level members of all files.
  void read(const std::vector<Value>& sections) {
    const std::set<std::string> reserved_keys{"//", "function", "group", "target", "variable"};
    for (const Value& section : sections) {
      if (!reserved_keys.contains(section.key)) variables_.declare_attribute(section);
    }
    for (const Value& block : blocks_of_type(sections, "variable")) variables_.declare_variable(block);
    definitions_.variables = variables_.describe();

    for (const Value& block : blocks_of_type(sections, "group")) read_group(block);
    for (const Value& block : blocks_of_type(sections, "target")) read_target_block(block);

    // The name of a block with a matrix stands for all of its targets, unless a group has that name.
    for (auto& [name, group] : matrix_groups_) std::ranges::sort(group.members);
    definitions_.groups.merge(matrix_groups_);
  }

 private:
  Value evaluated(const Value& value, const Combination& combination = {}) {
    return evaluate(value, [&](const std::string& name, const Value& user) {
      if (combination.contains(name)) return combination.at(name);
      return variables_.value_of(name, user);
    });
  }

  // buildx ignores an unknown key too, and a later buildx may define the key.
  void warn_of_unknown_keys(const Value& block, const std::vector<std::string>& known_keys) {
    for (const Value& member : block.members()) {
      if (member.key == "//" || std::ranges::count(known_keys, member.key) > 0) continue;
      warnings_.push_back({.message = "the unknown attribute " + quote(member.key) + " is ignored",
                           .place = member.position.place(),
                           .remedy = suggest(member.key, known_keys, "remove the attribute")});
    }
  }

  static void add_group_member(Group& group, const std::string& name) {
    if (std::ranges::count(group.members, name) == 0) group.members.push_back(name);
  }

  // Unlike a target, a group replaces its earlier definition.
  void read_group(const Value& block) {
    check_target_name(block.key, block.position);
    warn_of_unknown_keys(block, {"description", "targets"});
    const Value* members = block.find("targets");
    if (!members) {
      throw block.error("the group " + quote(block.key) + " has no targets")
          .remedy("add \"targets\": [\"NAME\"]");
    }

    Group group{.position = members->position};
    for (const std::string& name : evaluated(*members).texts()) add_group_member(group, name);
    if (const Value* description = block.find("description"))
      group.description = evaluated(*description).text();
    definitions_.groups[block.key] = std::move(group);
  }

  std::vector<Combination> combinations_of(const Value& block) {
    std::vector<Combination> combinations(1);
    const Value* matrix = block.find("matrix");
    if (!matrix) return combinations;

    const Value axes = evaluated(*matrix);
    for (const Value& axis : axes.members()) {
      if (combinations.size() * axis.items().size() > kMaxMatrixSize) {
        throw matrix->error("the matrix has more than " + std::to_string(kMaxMatrixSize) + " combinations")
            .remedy("remove axes or values");
      }
      std::vector<Combination> extended;
      for (const Value& item : axis.items()) {
        for (const Combination& combination : combinations)
          extended.emplace_back(combination)[axis.key] = item;
      }
      combinations = std::move(extended);
    }
    return combinations;
  }

  void read_target_block(const Value& block) {
    check_target_name(block.key, block.position);
    std::vector<std::string> known_keys = attribute_names();
    known_keys.insert(known_keys.end(), {"inherits", "matrix", "name"});
    warn_of_unknown_keys(block, known_keys);

    const Value* name = block.find("name");
    if (name && !block.find("matrix")) {
      throw name->error("only a target with a matrix can have a name")
          .remedy("remove \"name\", or add \"matrix\"");
    }

    std::set<std::string> names;
    for (const Combination& combination : combinations_of(block)) {
      Target target = read_target(block, combination);
      if (name) {
        target.name = evaluated(*name, combination).text();
        check_target_name(target.name, name->position);
      }
      if (!names.insert(target.name).second) {
        throw block.error("the matrix gives several targets the name " + quote(target.name))
            .remedy("use every axis in \"name\", as in \"" + block.key + "-${AXIS}\"");
      }

      definitions_.add(target);
      if (target.name != block.key) {
        matrix_groups_[block.key].position = block.position;
        add_group_member(matrix_groups_[block.key], target.name);
      }
    }

    const bool has_own_name_among_others = names.size() > 1 && names.contains(block.key);
    if (has_own_name_among_others) add_group_member(matrix_groups_[block.key], block.key);
  }

  Target read_target(const Value& block, const Combination& combination) {
    Target target{.name = block.key};
    for (const Value& member : block.members()) {
      if (const Attribute* attribute = find_attribute(member.key)) {
        read_attribute(*attribute, evaluated(member, combination), target);
      } else if (member.key == "inherits") {
        target.inherits = evaluated(member, combination).texts();
        target.positions[member.key] = member.position;
      }
    }
    return target;
  }

  Variables variables_;
  Definitions& definitions_;
  std::vector<Warning>& warnings_;
  std::map<std::string, Group> matrix_groups_;
};

}  // namespace

void read_json_form(const std::vector<Value>& documents, const Environment& environment,
                    Definitions& definitions, std::vector<Warning>& warnings) {
  std::vector<Value> sections;
  for (const Value& document : documents) {
    for (const Value& body : one_or_many(document)) {
      sections.insert(sections.end(), body.members().begin(), body.members().end());
    }
  }
  JsonFormReader(environment, definitions, warnings).read(sections);
}

}  // namespace slipway::bake
