#include "stack/stack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.hpp"

namespace slipway::stack {

bool Source::is_local() const {
  if (kind == Kind::Path) return true;
  const size_t colon = where.find(':');
  return (kind == Kind::Git || kind == Kind::Archive) &&
         (colon == std::string::npos || where.find('/') < colon);
}

std::string Source::str() const {
  const std::string from = index.empty() ? "" : " from " + index;
  switch (kind) {
    case Kind::Git: return "git " + where + (ref.empty() ? "" : " at " + ref);
    case Kind::Sdist: return "sdist " + (where.empty() ? "*" : where) + from;
    case Kind::Wheel: return "wheel " + (where.empty() ? "*" : where) + from;
    case Kind::Archive: return "archive " + where;
    case Kind::AptSource: return "apt_source " + where;
    case Kind::Path: return "path " + where;
    case Kind::InBase: return "in_base " + where;
    default: return "preinstalled";
  }
}

std::string Component::distribution() const { return provides.empty() ? python_name(name) : provides[0]; }

const Component* Stack::find(const std::string& name) const {
  const auto found = std::ranges::find(components, name, &Component::name);
  return found == components.end() ? nullptr : &*found;
}

std::vector<const Component*> Stack::below(const Component& component) const {
  std::set<std::string> wanted(component.against.begin(), component.against.end());
  std::vector<const Component*> result;
  for (auto one = components.rbegin(); one != components.rend(); ++one) {
    if (!wanted.contains(one->name)) continue;
    wanted.insert(one->against.begin(), one->against.end());
    result.insert(result.begin(), &*one);
  }
  return result;
}

std::vector<const Component*> Stack::components_of(const Image& image) const {
  std::vector<const Component*> result;
  for (const Component& one : components) {
    if (image.wheels ? std::ranges::count(*image.wheels, one.name) > 0 : !image.without.contains(one.name))
      result.push_back(&one);
  }
  return result;
}

void sort_components(Stack& stack) {
  std::vector<Component> sorted;
  Words path;
  const std::function<void(const Component&)> visit = [&](const Component& component) {
    if (std::ranges::count(sorted, component.name, &Component::name) > 0) return;
    if (const auto first = std::ranges::find(path, component.name); first != path.end()) {
      throw Error(Fault::Input, "components are built against each other in a cycle: " +
                                    join({first, path.end()}, " -> ") + " -> " + component.name)
          .at(component.place)
          .remedy("remove one of them from the other's against");
    }
    path.push_back(component.name);
    for (const std::string& name : component.against) visit(*stack.find(name));
    path.pop_back();
    sorted.push_back(component);
  };
  for (const Component& component : stack.components) visit(component);
  stack.components = std::move(sorted);
}

void check_images(const Stack& stack) {
  for (const Image& image : stack.images) {
    std::map<std::string, std::string> providers;
    for (const Component* component : stack.components_of(image)) {
      for (const std::string& name : component->provides) {
        const auto [other, is_new] = providers.emplace(name, component->name);
        if (is_new) continue;
        throw Error(Fault::Input, fmt::format("the components {} and {} conflict: both provide {}",
                                              other->second, component->name, name))
            .at(component->place)
            .remedy(
                "remove one, or leave it out with without = [\"NAME\"] in [image] and take it in a variant");
      }
      for (const Component* other :
           image.wheels ? std::vector<const Component*>() : stack.below(*component)) {
        if (other->provides.empty() || !image.without.contains(other->name)) continue;
        throw Error(Fault::Input, fmt::format("{} holds {}, but not the {} that it is built against",
                                              image.name, component->name, other->name))
            .at(image.place)
            .remedy("leave both out, or neither");
      }
    }
  }
}

void check_toolkit(const Stack& stack, const std::string& version) {
  for (const gpu::Target& target : stack.gpus) {
    const auto objection = gpu::toolkit_objection(target, version);
    if (!objection) continue;
    throw Error(Fault::Input, fmt::format("the toolkit is version {}, which cannot compile for {}: {}",
                                          version, target.name(), *objection))
        .at(stack.gpus_place)
        .remedy("use another toolkit, or leave that GPU out; toolkit = { " +
                std::string(gpu::toolkit_of(target.vendor)) + " = \"VERSION\" } says which the base has");
  }
}

std::string required_name(std::string_view requirement) {
  const std::string text = lower(trim(requirement));
  const size_t end = std::min(text.size(), text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_."));
  const bool ends_well =
      end == text.size() || std::string_view(" \t[(<>=!~;@").find(text[end]) != std::string::npos;
  return end > 0 && std::isalnum(text[0]) != 0 && ends_well ? python_name(text.substr(0, end)) : "";
}

}  // namespace slipway::stack
