// Reads the components (the projects to compile or install) of a stack, the TOML description of an image.
// Then resolves each component's `against` list, which names the components that its build needs, and sorts
// the components into build order.

#include "stack/read/component_list.hpp"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "base/text.hpp"
#include "stack/read/read_component.hpp"

namespace slipway::stack {
namespace {

// Components are looked up by linear search and sorted recursively, so their number is bounded.
constexpr size_t kMostComponents = 200;

// A recipe cannot know what a stack calls its components. So besides the name of a component,
// `against` may hold the name of a component's recipe, or of a distribution that a component provides.
const Component* find_dependency(const Stack& stack, const std::string& name) {
  if (const Component* component = stack.find(name)) return component;

  for (const Component& component : stack.components) {
    if (component.recipe == name || contains(component.provides, normalize_python_name(name))) {
      return &component;
    }
  }
  return nullptr;
}

// `table` is the component's table in the stack.
Error missing_dependency_error(const Stack& stack, const Component& component, const TomlValue& table,
                               const std::string& dependency) {
  if (stack.left_out.contains(dependency)) {
    return Error(Fault::Input, fmt::format("{} is built against {}, which supports none of the stack's GPUs",
                                           component.name, dependency))
        .at(component.place)
        .remedy(fmt::format(R"(remove {0}, or write "{1}?" if {0} can be built without {1})", component.name,
                            dependency));
  }

  // If the stack's table has no such key, the name came from the recipe.
  SourceLocation place = component.place;
  if (const TomlValue* against_key = table.find("against")) place = against_key->place();

  Strings component_names;
  for (const Component& other : stack.components) component_names.push_back(other.name);
  const std::string remedy = fmt::format(
      R"(add the component to [components], as in {} = {{ wheel = "VERSION" }})", printable(dependency));
  return Error(Fault::Input, fmt::format("{} is built against {}, which is not a component", component.name,
                                         quote(dependency)))
      .at(place)
      .remedy(suggest(dependency, component_names, remedy));
}

// Returns the names of the components that the `against` list refers to.
// A name that ends in "?" is optional, and is dropped if the stack has no such component.
Strings resolve_dependencies(const Stack& stack, const Component& component, const TomlValue& table) {
  Strings resolved;
  for (const std::string& written_name : component.against) {
    std::string name = lower(written_name);
    const bool is_optional = name.ends_with('?');
    if (is_optional) name.pop_back();

    if (const Component* dependency = find_dependency(stack, name)) {
      append(resolved, {dependency->name});
    } else if (!is_optional) {
      throw missing_dependency_error(stack, component, table, name);
    }
  }
  return resolved;
}

void check_room_for_component(const TomlValue& table, const Stack& stack) {
  if (stack.find(lower(table.key())) != nullptr) {
    throw table.key_error("two components have this name")
        .remedy("rename one component; names that differ only in letter case count as equal");
  }
  if (stack.components.size() == kMostComponents) {
    throw table.key_error(fmt::format("a stack can have at most {} components", kMostComponents))
        .remedy("list prebuilt packages under pip in [image]");
  }
}

}  // namespace

void read_components(const TomlValue& table, const RecipeCatalogue& catalogue, Stack& stack) {
  std::vector<const TomlValue*> component_tables;  // parallel to stack.components
  for (const TomlValue& component_table : table.members()) {
    check_room_for_component(component_table, stack);
    std::optional<Component> component = read_component(component_table, catalogue, stack);
    if (!component) continue;
    stack.components.push_back(std::move(*component));
    component_tables.push_back(&component_table);
  }

  // This is a second pass, because a component may be built against a component further down in the file.
  for (size_t i = 0; i < stack.components.size(); ++i) {
    Component& component = stack.components[i];
    component.against = resolve_dependencies(stack, component, *component_tables[i]);
  }
  sort_components(stack);
}

}  // namespace slipway::stack
