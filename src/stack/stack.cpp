// Sorts, queries and validates the components of a stack. A stack is the TOML description of an image, and a
// component is a project that is compiled or installed into the image. A component's `against` list names the
// other components that must be installed for its build.

#include "stack/stack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace slipway::stack {
namespace {

// A topological sort by depth-first search. A component is emitted after all of its dependencies.
class ComponentSorter {
 public:
  explicit ComponentSorter(const Stack& stack) : stack_(stack) {}

  std::vector<Component> sort() && {
    for (const Component& component : stack_.components) visit(component);
    return std::move(sorted_);
  }

 private:
  void visit(const Component& component) {
    if (contains(sorted_, component.name, &Component::name)) return;
    refuse_cycle(component);

    path_.push_back(component.name);
    for (const std::string& dependency : component.against) visit(*stack_.find(dependency));
    path_.pop_back();
    sorted_.push_back(component);
  }

  void refuse_cycle(const Component& component) const {
    const auto cycle_start = std::ranges::find(path_, component.name);
    if (cycle_start == path_.end()) return;

    Strings cycle(cycle_start, path_.end());
    cycle.push_back(component.name);
    throw Error(Fault::Input, "components are built against each other in a cycle: " + join(cycle, " -> "))
        .at(component.place)
        .remedy("remove one of these components from the `against` list of the component before it");
  }

  const Stack& stack_;
  Strings path_;  // the components whose visit is in progress, outermost first
  std::vector<Component> sorted_;
};

// `providers` maps each distribution to the component that provides it, and gains this component's entries.
void claim_distributions(const Component& component, Variables& providers) {
  for (const std::string& distribution : component.provides) {
    if (const std::string* other_provider = find_entry(providers, distribution)) {
      throw Error(Fault::Input, fmt::format("the components {} and {} conflict: both provide {}",
                                            *other_provider, component.name, distribution))
          .at(component.place)
          .remedy(R"(remove one component, or move it to a variant: write without = ["NAME"] in [image], )"
                  R"(and with = ["NAME"] in the variant)");
    }
    providers.emplace(distribution, component.name);
  }
}

// A dependency that provides no Python distribution may be left out.
void require_dependencies_in_image(const Stack& stack, const Image& image, const Component& component) {
  for (const Component* dependency : stack.dependencies_of(component)) {
    if (dependency->provides.empty() || !image.without.contains(dependency->name)) continue;
    throw Error(Fault::Input, fmt::format("{0} contains {1} but leaves out {2}, which {1} is built against",
                                          image.name, component.name, dependency->name))
        .at(image.place)
        .remedy("leave out both components, or neither");
  }
}

bool includes_component(const Image& image, const Component& component) {
  if (image.wheels) return contains(*image.wheels, component.name);
  return !image.without.contains(component.name);
}

}  // namespace

std::string Base::str() const {
  if (bootstrap.empty()) return image;
  if (snapshot.empty()) return "bootstrap://" + bootstrap;
  return "bootstrap://" + bootstrap + "@" + snapshot;
}

bool Stack::has_devel_image() const { return std::ranges::any_of(images, &Image::toolkit); }

const Component* Stack::find(const std::string& name) const {
  const auto component = std::ranges::find(components, name, &Component::name);
  if (component == components.end()) return nullptr;
  return &*component;
}

std::vector<const Component*> Stack::dependencies_of(const Component& component) const {
  std::set<std::string> dependency_names(component.against.begin(), component.against.end());
  std::vector<const Component*> dependencies;

  // While a stack is being completed, a component may come before its dependencies. So the search is
  // repeated.
  for (size_t known_count = 0; known_count != dependency_names.size();) {
    known_count = dependency_names.size();
    for (auto candidate = components.rbegin(); candidate != components.rend(); ++candidate) {
      if (dependency_names.contains(candidate->name))
        dependency_names.insert(candidate->against.begin(), candidate->against.end());
    }
  }
  for (const Component& candidate : components) {
    if (dependency_names.contains(candidate.name)) dependencies.push_back(&candidate);
  }
  return dependencies;
}

std::vector<const Component*> Stack::components_of(const Image& image) const {
  std::vector<const Component*> included;
  for (const Component& component : components) {
    if (includes_component(image, component)) included.push_back(&component);
  }
  return included;
}

void sort_components(Stack& stack) { stack.components = ComponentSorter(stack).sort(); }

void check_images(const Stack& stack) {
  for (const Image& image : stack.images) {
    Variables providers;
    for (const Component* component : stack.components_of(image)) {
      claim_distributions(*component, providers);
      // A set of wheels installs nothing, so it needs no dependencies.
      if (!image.wheels) require_dependencies_in_image(stack, image, *component);
    }
  }
}

void check_toolkit(const Stack& stack, const std::string& version) {
  for (const gpu::Target& target : stack.gpus) {
    const std::optional<std::string> reason = gpu::why_toolkit_cannot_compile(target, version);
    if (!reason) continue;
    throw Error(Fault::Input, fmt::format("the toolkit is version {}, which cannot compile for {}: {}",
                                          version, target.name(), *reason))
        .at(stack.gpus_place)
        .remedy(
            "use another toolkit, or remove that GPU; if the base has another version, write toolkit = { " +
            std::string(gpu::toolkit_name(target.vendor)) + " = \"VERSION\" }");
  }
}

}  // namespace slipway::stack
