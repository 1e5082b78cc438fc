// Turns the lock's record of a uv project into components, requirements and build settings.

#include "stack/lock/uv_components.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "stack/python/environments.hpp"

namespace slipway::stack {
namespace {

Component member_of(const Component& project, const LockedComponent& locked, const std::string& name,
                    const std::string& directory) {
  Component member{.name = name,
                   .place = project.place,
                   .source = project.source,
                   .provides = {name},
                   .uses_uv_lock = false,
                   .gpus = project.gpus,
                   .env = project.env,
                   .editable = project.editable};
  if (project.source.kind == Source::Kind::Path) {
    member.source.where = (fs::path(project.source.where) / directory).lexically_normal();
    member.source.ignored.clear();
  } else {
    member.directory = directory;
    member.patches = project.patches;
  }
  if (!locked.commit.empty()) member.source.ref = locked.commit;
  return member;
}

bool has_component_for(const Stack& stack, const std::string& name) {
  return std::ranges::any_of(stack.components,
                             [&](const Component& component) { return component.distribution() == name; });
}

void apply_own_project(const UvProject& uv, Component& component) {
  // The other declared requirements stay, so a uv.lock that is out of date shows as a conflict.
  remove_requirements_of(uv.overridden, component.run.pip);
  append(component.run.pip, uv.pins);
  component.indexes = uv.indexes;
  component.overridden = uv.overridden;
  component.omitted = uv.omitted;

  // Such a project is an application that runs from its directory.
  if (uv.is_virtual && component.build.empty()) {
    component.editable = true;
    component.build = "true";
    component.check_gpu_code = false;
  }
}

// The values of the lines "PACKAGE VALUE" that concern the component.
Strings values_for(const Component& component, const Strings& lines) {
  Strings values;
  for (const std::string& line : lines) {
    const auto [package, value] = cut(line, ' ');
    if (value && package == component.distribution()) values.push_back(*value);
  }
  return values;
}

void apply_build_settings(const UvProject& uv, Component& component) {
  append(component.tools.pip, values_for(component, uv.build_requires));
  for (const std::string& assignment : values_for(component, uv.build_env)) {
    const auto [name, value] = cut(assignment, '=');
    component.env.emplace(name, value.value_or(""));
  }
}

}  // namespace

void add_uv_members(Stack& stack, const Lock& lock) {
  const std::vector<Component> projects = stack.components;  // a copy, because the loop extends the list
  for (const Component& project : projects) {
    const LockedComponent* locked = find_entry(lock.components, project.name);
    if (locked == nullptr) continue;

    for (const auto& [name, directory] : locked->uv.members) {
      if (has_component_for(stack, name) || stack.find(name) != nullptr) continue;
      stack.components.push_back(member_of(project, *locked, name, directory));
      for (Image& image : stack.images) {
        if (image.without.contains(project.name)) image.without.insert(name);
      }
    }
  }
}

void apply_uv_projects(Stack& stack, const Lock& lock) {
  for (Component& project : stack.components) {
    const LockedComponent* locked = find_entry(lock.components, project.name);
    if (locked == nullptr || locked->uv.inputs.empty()) continue;

    apply_own_project(locked->uv, project);
    for (Component& component : stack.components) {
      if (component.is_built()) apply_build_settings(locked->uv, component);
    }
  }
}

}  // namespace slipway::stack
