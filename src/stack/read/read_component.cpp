// Reads one component (a project to compile or install) of a stack, the TOML description of an image. The
// component's recipe, if there is one, supplies default settings for the project.
//
// A component is assembled from up to four tables. Each table overrides or extends the tables before it:
//
//   1. the top level of the recipe;
//   2. the recipe's [cuda] or [rocm], whichever matches the stack's GPUs;
//   3. the recipe's [prebuilt], if the stack takes the project as a wheel or from the base image;
//   4. the component's table in the stack.

#include "stack/read/read_component.hpp"

#include <fmt/core.h>

#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "stack/read/choose_gpus.hpp"
#include "stack/read/component_keys.hpp"
#include "stack/read/read_stack.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// The name becomes part of stage names and paths.
void check_component_name(const TomlValue& table, const std::string& name) {
  constexpr size_t kLongestName = 80;
  const bool is_like_package_name = !name.empty() && required_name(name) == normalize_python_name(name);
  if (is_like_package_name && name.size() <= kLongestName) return;
  throw table.key_error(quote(table.key()) + " is not a valid name for a component")
      .remedy(fmt::format("use up to {} letters, digits, -, _ and .", kLongestName));
}

bool asks_for_prebuilt(const TomlValue& table) {
  if (table.find("wheel") != nullptr) return true;
  const TomlValue* preinstalled = table.find("preinstalled");
  return preinstalled != nullptr && preinstalled->boolean();
}

// Without the key `recipe`, the component's name selects the recipe, and there need not be any recipe.
std::optional<Recipe> find_recipe_for(const TomlValue& table, const std::string& component_name,
                                      const RecipeCatalogue& catalogue) {
  const TomlValue* recipe_key = table.find("recipe");
  if (recipe_key == nullptr) {
    const std::string prefix = asks_for_prebuilt(table) ? kPrebuiltPrefix : "";
    return catalogue.find_unasked(component_name, prefix + component_name);
  }

  std::optional<Recipe> recipe = catalogue.find(read_distribution(*recipe_key));
  if (recipe) return recipe;
  const std::string& name = recipe_key->text();
  throw recipe_key->error("there is no recipe " + quote(name))
      .remedy(suggest(name, catalogue.names(),
                      "write the recipe as recipes/" + printable(name) + "/recipe.toml"));
}

void check_recipe_keys(const Recipe& recipe) {
  recipe.table.expect_schema(1);
  recipe.table.allow(component_keys_with({"schema", "summary", "aliases", "cuda", "rocm", "prebuilt"}));
  for (const char* name : {"cuda", "rocm", "prebuilt"}) {
    if (const TomlValue* section = recipe.table.find(name)) section->allow(component_keys_with({}));
  }
}

// The recipe's [cuda] or [rocm] for the stack's GPUs, or null.
const TomlValue* find_vendor_section(const Recipe& recipe, const Stack& stack) {
  if (stack.gpus.empty()) return nullptr;
  return recipe.table.find(gpu::toolkit_name(stack.gpus.front().vendor));
}

// A recipe with [cuda] or [rocm] can be built only for the vendors whose sections it has.
void refuse_unsupported_vendor(const Recipe& recipe, const Stack& stack, const Component& component) {
  const bool is_vendor_specific =
      recipe.table.find("cuda") != nullptr || recipe.table.find("rocm") != nullptr;
  if (!is_vendor_specific || find_vendor_section(recipe, stack) != nullptr) return;

  if (stack.gpus.empty()) {
    throw Error(Fault::Input, component.name + " is compiled for GPUs, but the stack names no GPU")
        .at(component.place)
        .remedy(R"(add a line such as gpus = ["h100"] above the tables)");
  }
  const char* supported_toolkit = stack.gpus.front().vendor == gpu::Vendor::Nvidia ? "ROCm" : "CUDA";
  throw Error(Fault::Input, fmt::format("{} does not support the stack's GPUs: its recipe is for {} only",
                                        component.name, supported_toolkit))
      .at(component.place)
      .remedy("remove the component, or change the stack's gpus");
}

void apply_recipe_for_source_build(const Recipe& recipe, const Stack& stack, Component& component) {
  refuse_unsupported_vendor(recipe, stack, component);
  apply_component_table(recipe.table, &recipe, component);
  if (const TomlValue* section = find_vendor_section(recipe, stack)) {
    apply_component_table(*section, &recipe, component);
  }
}

void apply_recipe_for_prebuilt(const Recipe& recipe, const Stack& stack, Component& component) {
  apply_keys_for_prebuilt(recipe.table, component);
  if (const TomlValue* section = find_vendor_section(recipe, stack)) {
    apply_keys_for_prebuilt(*section, component);
  }

  if (const TomlValue* section = recipe.table.find("prebuilt")) {
    // A wheel may provide fewer distributions than a build from source, so this list is a replacement.
    if (section->find("provides") != nullptr) component.provides.clear();
    apply_component_table(*section, &recipe, component);
  }
}

enum class Form { Prebuilt, FromSource };

void apply_recipe(const Recipe& recipe, Form form, Stack& stack, Component& component) {
  check_recipe_keys(recipe);

  component.recipe = recipe.name;
  component.smoke = recipe.smoke_test;
  component.has_builtin_recipe = recipe.is_builtin();
  if (form == Form::Prebuilt) {
    apply_recipe_for_prebuilt(recipe, stack, component);
  } else {
    apply_recipe_for_source_build(recipe, stack, component);
  }

  if (!recipe.is_builtin()) return;
  stack.builtin_recipes[recipe.name] = recipe.builtin_files;
  // Such a test knows which of the project's modules load without a GPU.
  if (!component.smoke.empty()) component.tests_imports = false;
}

void require_source(const TomlValue& table, const Component& component, const RecipeCatalogue& catalogue) {
  if (component.source.kind != Source::Kind::None) return;

  const std::string remedy = "give the component one of the keys git, sdist, archive, path and wheel";
  if (!component.recipe.empty()) throw table.key_error(component.name + " has no source").remedy(remedy);

  // The name may be a misspelling of a recipe that has a source.
  throw table.key_error(component.name + " has no source, and no recipe that names a source")
      .remedy(suggest(component.name, catalogue.names(), remedy));
}

// A commit that is used as a patch comes from the component's own repository, unless the patch names another.
void set_default_patch_repositories(Component& component) {
  for (Patch& patch : component.patches) {
    if (!patch.is_commit || !patch.git.empty()) continue;
    if (component.source.kind != Source::Kind::Git) {
      throw Error(Fault::Input, "this commit has no repository")
          .at(patch.place)
          .remedy("add git = \"URL\" to the patch");
    }
    patch.git = component.source.where;
  }
}

}  // namespace

std::optional<Component> read_component(const TomlValue& table, const RecipeCatalogue& catalogue,
                                        Stack& stack) {
  Component component{.name = lower(table.key()), .place = table.key_place()};
  check_component_name(table, component.name);
  if (!table.is_table()) {
    throw table.error(component.name + " must be a table that names its source")
        .remedy(R"(write { wheel = "VERSION" }, { sdist = "VERSION" }, { git = "URL", ref = "REF" } )"
                R"(or { path = "DIRECTORY" })");
  }
  table.allow(component_keys_with({"recipe", "gpus"}));

  if (const std::optional<Recipe> recipe = find_recipe_for(table, component.name, catalogue)) {
    apply_recipe(*recipe, asks_for_prebuilt(table) ? Form::Prebuilt : Form::FromSource, stack, component);
  }
  apply_component_table(table, nullptr, component);
  require_source(table, component, catalogue);
  refuse_inapplicable_keys(table, component);

  // For any other kind of source, locking finds out which distribution the project provides.
  const bool is_python_package = component.source.kind == Source::Kind::Sdist || !component.is_built();
  if (is_python_package && component.provides.empty()) component.provides = {component.distribution()};
  set_default_patch_repositories(component);

  if (!choose_gpus(component, table.find("gpus"), stack.gpus)) {
    stack.left_out.emplace(component.name, component.place);
    return std::nullopt;
  }
  return component;
}

void apply_recipe_to_dependency(Stack& stack, Component& component) {
  if (stack.catalogue == nullptr) return;
  const std::optional<Recipe> recipe =
      stack.catalogue->find_unasked(component.distribution(), component.name);
  if (!recipe) return;

  const Source locked_source = component.source;
  const std::string locked_directory = component.directory;
  apply_recipe(*recipe, Form::FromSource, stack, component);
  component.source = locked_source;
  component.directory = locked_directory;
  // Only the key `gpus` can make a component be left out.
  std::ignore = choose_gpus(component, /*gpus_key=*/nullptr, stack.gpus);

  // The stack may have the packages that the recipe builds against as plain requirements, and not as
  // components.
  for (const std::string& name : std::exchange(component.against, {})) {
    if (name.ends_with('?')) continue;
    const std::optional<Recipe> other = stack.catalogue->find(name);
    const TomlValue* provides = other ? other->table.find("provides") : nullptr;
    append(component.tools.pip, {provides != nullptr ? read_list(*provides).at(0) : name, "ninja"});
  }
}

}  // namespace slipway::stack
