#include "stack/python/environments.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace slipway::stack {
namespace {

void erase_names(Words& requirements, const Words& names) {
  std::erase_if(requirements,
                [&](const std::string& one) { return std::ranges::count(names, required_name(one)) > 0; });
}

// Adds a component's requirements, and takes the versions off those that it relaxes.
void add_needs(const Words& needs, const Component& component, ResolveRequest& question) {
  for (const std::string& need : needs) {
    if (std::ranges::count(component.relax, required_name(need)) == 0) {
      append(question.requirements.wanted, {need});
    } else if (std::ranges::count(question.excluded, required_name(need)) == 0) {
      append(question.relaxed, {without_version(need)});
    }
  }
}

// No index may serve what a component provides, whether or not that component is in this environment.
void reserve_names(const std::vector<const Component*>& components, ResolveRequest& question) {
  Words prebuilt;
  for (const Component* component : components) {
    if (component->is_pinned_package) continue;
    append(question.excluded, component->provides);
    if (component->source.kind != Source::Kind::Wheel) continue;
    prebuilt.push_back(component->distribution());
    if (!component->source.index.empty())
      question.index_of[component->distribution()] = component->source.index;
    question.requirements.constraints.push_back(component->distribution() + component->source.where);
  }
  erase_names(question.excluded, prebuilt);
}

// Whatever a package requires of these names, the stack's own word on them counts, or else any version.
void relax_names(const Words& names, ResolveRequest& question) {
  for (const std::string& name : names) {
    const Words& wanted = question.requirements.wanted;
    const auto own = std::ranges::find(wanted, name, required_name);
    if (std::ranges::count(question.excluded, name) == 0)
      append(question.overrides, {own == wanted.end() ? name : *own});
  }
}

// Of NVIDIA's wheels; empty if the compiler comes from elsewhere.
std::string toolkit_specifier(const Stack& stack, const Component& component, const Lock& lock) {
  const auto locked = lock.components.find(component.name);
  if (component.gpus.empty() || (locked != lock.components.end() && locked->second.project.pure)) return "";
  if (stack.toolkit.from == Toolkit::From::Wheels) return "==" + stack.toolkit.version + ".*";
  const auto below = lock.python.find(environment_below(stack, component));
  if (stack.toolkit.from != Toolkit::From::Unsaid || stack.base.bootstrap.empty() ||
      below == lock.python.end())
    return "";
  const PinnedPackage* pin = below->second.find("cuda-toolkit");
  if (pin == nullptr || parse_version(pin->version) < Version{13}) return "";
  check_toolkit(stack, pin->version);
  return "==" + pin->version;
}

}  // namespace

std::string environment_of(const Image& image) {
  return image.name == "image" ? image.name : "variant " + image.name;
}
std::string environment_of(const Component& component) { return "building " + component.name; }

std::string environment_below(const Stack& stack, const Component& component) {
  Words names;
  for (const Component* other : stack.below(component)) names.push_back(other->name);
  std::ranges::sort(names);
  return names.empty() ? "" : "with " + join(names, " ");
}

std::string requirement_of(const Component& component) {
  return component.distribution() +
         (component.extras.empty() ? "" : "[" + join(component.extras, ",") + "]") +
         (component.source.kind == Source::Kind::Wheel ? component.source.where : "");
}

ResolveRequest resolve_request_for(const Stack& stack, const std::vector<const Component*>& components) {
  ResolveRequest question{
      .python = stack.python.version, .glibc = stack.glibc, .exclude_newer = stack.exclude_newer};
  // These have the last word where two components provide one name.
  std::vector<const Component*> reserving = components;
  for (const Component* other : stack.components_of(stack.images[0])) {
    const auto clashes = [&](const Component* one) {
      return std::ranges::find_first_of(one->provides, other->provides) != one->provides.end();
    };
    if (std::ranges::none_of(components, clashes)) reserving.push_back(other);
  }
  reserve_names(reserving, question);
  Words relaxed;
  for (const Component* component : components) {
    if (component->source.kind == Source::Kind::Wheel)
      question.requirements.wanted.push_back(requirement_of(*component));
    if (!component->is_built()) append(relaxed, component->relax);
  }
  for (const Component* component : components) {
    add_needs(component->run.pip, *component, question);
    Words late = component->late_requires;
    erase_names(late, component->relax);
    append(question.late, late);
  }
  relax_names(relaxed, question);
  return question;
}

ResolveRequest resolve_request_for(const Stack& stack, const Image& image, const Lock& lock) {
  Stack alone = stack;  // a variant may take from an index what it leaves out
  alone.images = {image};
  for (Component& component : alone.components) {
    if (const auto names = image.relax.find(component.distribution()); names != image.relax.end())
      append(component.relax, names->second);
  }
  ResolveRequest question = resolve_request_for(alone, alone.components_of(image));
  append(question.requirements.wanted, image.pip);
  if (stack.toolkit.from == Toolkit::From::Wheels)
    append(question.requirements.wanted, stack.toolkit.runtime);
  question.requirements.indexes = image.indexes;
  for (const auto& entry : image.relax) relax_names(entry.second, question);
  question.use = ResolveRequest::Use::Image;
  for (const Component* component : stack.components_of(image)) {
    if (component->is_pinned_package) continue;
    append(question.jit_constraints, jit_tools_of(stack, *component));
    const auto locked = lock.components.find(component->name);
    const bool has_version = locked != lock.components.end() && !locked->second.version.empty();
    if (has_version && !is_relaxed(stack, image, component->distribution()))
      question.provided_versions[component->distribution()] = locked->second.version;
  }
  return question;
}

Words add_requirements_files_of(const Stack& stack, const Image& image, ResolveRequest& question) {
  Words files;
  bool names_variables = false;
  const ReadFile read = [&](const std::string& path) -> std::optional<std::string> {
    if (!is_file(path)) return std::nullopt;
    std::string bytes = read_file(path);
    names_variables |= bytes.find('$') != std::string::npos;
    append(files,
           {fs::absolute(path).lexically_normal().lexically_relative(fs::absolute(stack.directory()))});
    return bytes;
  };
  for (const std::string& file : image.requirements) {
    add_requirements_file((stack.directory() / file).lexically_normal(), read,
                          Expansion::EnvironmentVariables, question.requirements);
  }
  return names_variables ? Words() : files;
}

void add_pylock_of(const Stack& stack, const Image& image, ResolveRequest& question) {
  Requirements& to = question.requirements;
  if (image.pylock.empty()) return;
  const fs::path pylock = (stack.directory() / image.pylock).lexically_normal();
  if (!is_file(pylock))
    throw Error(Fault::Input, "there is no file " + quote(pylock.string()))
        .remedy("paths start at the stack's directory");
  add_pylock(pylock, to);
  for (const Component* component : stack.components_of(image)) {
    if (component->is_pinned_package) continue;
    erase_names(to.fixed, component->provides);
    for (const std::string& name : component->provides) to.hashes.erase(name);
  }
}

ResolveRequest resolve_request_for(const Stack& stack, const Component& component, const Lock& lock) {
  ResolveRequest question = resolve_request_for(stack, stack.below(component));
  add_needs(component.tools.pip, component, question);
  Words tools = stack.build.tools.pip;
  if (const std::string version = toolkit_specifier(stack, component, lock); !version.empty()) {
    tools.push_back("cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]" + version);
    if (stack.toolkit.from == Toolkit::From::Wheels) append(tools, stack.toolkit.packages);
  }
  append(question.requirements.wanted, tools);
  return question;
}

Words jit_tools_of(const Stack& stack, const Component& component) {
  if (!component.jit || !component.is_built()) return {};
  Words tools = component.tools.pip;
  append(tools, stack.build.tools.pip);
  // These only pack the wheel.
  erase_names(tools, {"setuptools", "wheel"});
  for (std::string& tool : tools) {
    if (std::ranges::count(component.relax, required_name(tool)) > 0) tool = without_version(tool);
    tool = without_extras(tool);
  }
  return tools;
}

bool is_relaxed(const Stack& stack, const Image& image, const std::string& name) {
  Words names;
  for (const auto& entry : image.relax) append(names, entry.second);
  for (const Component* component : stack.components_of(image)) {
    // What a built component relaxes is never asked of the resolver.
    if (!component->is_built()) append(names, component->relax);
  }
  return std::ranges::count(names, name) > 0;
}

Words conda_tools_of(const Stack& stack, const Component& component) {
  Words tools = stack.build.tools.conda;
  append(tools, component.tools.conda);
  return tools;
}

bool wants_conda_python(const Stack& stack) {
  return !stack.python.version.empty() &&
         (stack.python.from == Python::From::CondaForge || stack.python.from == Python::From::Any);
}

}  // namespace slipway::stack
