#pragma once

// The names that the templates of a bake file can refer to: `variable` blocks, which the environment
// overrides, other top-level attributes, and the names that buildx defines itself.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "bake/target.hpp"
#include "bake/value.hpp"

namespace slipway::bake {

class Variables {
 public:
  explicit Variables(const Environment& environment) : environment_(environment) {}

  // The value's key is the name. A later definition replaces an earlier one.
  // An attribute also replaces the default of the variable with the same name.
  void declare_variable(const Value& block);
  void declare_attribute(const Value& attribute);

  // Evaluates a name on its first use, so the order of the definitions does not matter.
  // `user` is the string that refers to the name. An unknown name and a cycle are input errors.
  Value value_of(const std::string& name, const Value& user);

  // Evaluates all variables.
  std::vector<Variable> describe();

 private:
  Value compute(const std::string& name, const Value& user);
  Value apply_environment(const Value& block, const Value& default_value) const;

  const Environment& environment_;
  std::map<std::string, Value> blocks_;
  std::map<std::string, Value> attributes_;
  std::map<std::string, Value> values_;
  std::set<std::string> names_in_progress_;
};

}  // namespace slipway::bake
