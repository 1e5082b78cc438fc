#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "stack/render/stages.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

void set_unless_empty(Json& object, const char* key, const std::string& value) {
  if (!value.empty()) object[key] = value;
}

Json describe_component(const Stages& stages, const Component& component, const Environment* pins) {
  const LockedComponent locked =
      stages.locked(component) != nullptr ? *stages.locked(component) : LockedComponent();
  const PinnedPackage* pin = pins == nullptr ? nullptr : pins->find(component.distribution());
  Json entry{{"name", component.name},           {"source", component.source.str()},
             {"provides", component.provides},   {"against", component.against},
             {"gpus", names_of(component.gpus)}, {"declared_gap", component.has_gap},
             {"relax", component.relax},         {"patches", Json::array()}};
  set_unless_empty(entry, "recipe", component.recipe);
  set_unless_empty(entry, "commit", locked.commit);
  set_unless_empty(entry, "sha256", locked.sha256);
  set_unless_empty(entry, "version", pin != nullptr ? pin->version : locked.version);
  for (const Patch& patch : component.patches) {
    Json row{{"name", patch.name}};
    set_unless_empty(row, patch.is_commit ? "commit" : "sha256",
                     locked.patches.contains(patch.name) ? locked.patches.at(patch.name) : "");
    if (!patch.paths.empty()) row["paths"] = patch.paths;
    entry["patches"].push_back(std::move(row));
  }
  return entry;
}

}  // namespace

std::string manifest_members(const Stages& stages, const Image& image) {
  const Stack& stack = stages.stack;
  const Base& base = stack.base_of_images();
  Json top{{"schema", 1}, {"variant", image.name}, {"gpus", names_of(stack.gpus)}, {"relax", image.relax}};
  top["base"]["name"] = base.str();
  if (stages.lock.bases.contains(base.image))
    set_unless_empty(top["base"], "digest", stages.lock.bases.at(base.image).digest);
  set_unless_empty(top, "python", stack.python.version);
  if (!stack.toolkit.version.empty())
    top["toolkit"][gpu::toolkit_of(stack.gpus.at(0).vendor)] = stack.toolkit.version;
  std::string text;
  for (const auto& member : top.items())
    text += dump_json(member.key()) + ": " + dump_json(member.value()) + ",\n";
  Words rows;
  for (const Component* component : stack.components_of(image))
    rows.push_back("\n  " + dump_json(describe_component(stages, *component,
                                                         stages.environment(environment_of(image)))));
  return text + "\"components\": [" + join(rows, ",") + "\n],\n";
}

}  // namespace slipway::stack
