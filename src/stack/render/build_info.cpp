// Writes the start of an image's "build info": a JSON file in the image (kit::kBuildInfoFile) that
// records its base, its GPUs and its components (the projects that were compiled or installed). During
// the build, kit/system/build_info.sh adds the installed packages. The keys are a public interface, and
// are listed in docs/stacks.md.

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "stack/python/environments.hpp"
#include "stack/render/stages.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

constexpr int kBuildInfoSchema = 1;

void set_unless_empty(Json& object, const char* key, const std::string& value) {
  if (!value.empty()) object[key] = value;
}

Json patch_build_info(const Patch& patch, const LockedComponent& locked) {
  Json info{{"name", patch.name}};
  if (const std::string* hash = find_entry(locked.patches, patch.name)) {
    set_unless_empty(info, patch.is_commit ? "commit" : "sha256", *hash);
  }
  if (!patch.paths.empty()) info["paths"] = patch.paths;
  return info;
}

// `pins` is null if the image's packages are not locked.
Json component_build_info(const Component& component, const Lock& lock, const Environment* pins) {
  LockedComponent locked;
  if (const LockedComponent* entry = find_entry(lock.components, component.name)) locked = *entry;

  // The version of a prebuilt component is among the image's locked packages.
  std::string version = locked.version;
  if (pins != nullptr) {
    if (const PinnedPackage* pin = pins->find(component.distribution())) version = pin->version;
  }

  Json info;
  info["name"] = component.name;
  info["source"] = component.source.str();
  info["provides"] = component.provides;
  info["against"] = component.against;
  info["gpus"] = names_of(component.gpus);
  info["declared_gap"] = component.has_gap;
  info["relax"] = component.relax;
  set_unless_empty(info, "recipe", component.recipe);
  set_unless_empty(info, "commit", locked.commit);
  set_unless_empty(info, "sha256", locked.sha256);
  set_unless_empty(info, "version", version);

  info["patches"] = Json::array();
  for (const Patch& patch : component.patches) info["patches"].push_back(patch_build_info(patch, locked));
  return info;
}

// The scripts that `slipway test` runs. An image that only holds wheels has nothing of its components to try.
Json gpu_smoke_tests(const Stack& stack, const Image& image) {
  Json tests = Json::array();
  for (const Component* component : stack.components_of(image)) {
    if (image.install && !trim(component->gpu_smoke).empty())
      tests.push_back({{"name", component->name}, {"script", component->gpu_smoke}});
  }
  for (size_t i = 0; i < image.gpu_smoke.size(); ++i) {
    tests.push_back(
        {{"name", image.name + " " + std::to_string(i + 1)}, {"script", image.gpu_smoke[i].text}});
  }
  return tests;
}

Json build_info_without_components(const Stack& stack, const Lock& lock, const Image& image) {
  Json info;
  info["schema"] = kBuildInfoSchema;
  info["variant"] = image.name;
  info["gpus"] = names_of(stack.gpus);
  info["relax"] = image.relax;
  set_unless_empty(info, "python", stack.python.version);

  if (Json tests = gpu_smoke_tests(stack, image); !tests.empty()) info["gpu_smoke"] = std::move(tests);

  const Base& base = stack.base_of(image);
  set_unless_empty(info, "snapshot", base.snapshot);
  if (image.toolkit) info["devel"] = true;
  info["base"]["name"] = base.str();
  if (const LockedBase* locked = find_entry(lock.bases, base.image)) {
    set_unless_empty(info["base"], "digest", locked->digest);
  }
  if (!stack.toolkit.version.empty()) {
    info["toolkit"][gpu::toolkit_name(stack.gpus.at(0).vendor)] = stack.toolkit.version;
  }
  return info;
}

}  // namespace

// Each member and each component gets a line of its own, so that the file is easy to read and to compare.
std::string build_info_members(const Stack& stack, const Lock& lock, const Image& image) {
  std::string text;
  const Json info = build_info_without_components(stack, lock, image);
  for (const auto& member : info.items()) {
    text += dump_json(member.key()) + ": " + dump_json(member.value()) + ",\n";
  }

  const Environment* pins = find_entry(lock.python, environment_of(image));
  Strings component_lines;
  for (const Component* component : stack.components_of(image)) {
    component_lines.push_back("\n  " + dump_json(component_build_info(*component, lock, pins)));
  }
  return text + "\"components\": [" + join(component_lines, ",") + "\n],\n";
}

}  // namespace slipway::stack
