// Loads a recipe, which is a directory with the default settings for building one project, by its name or an
// alias. The user's own recipes come first, then the copies in the lock file, then the built-in recipes.

#include "stack/read/catalogue.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "stack/read/read_stack.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// The built-in recipes that Slipway 0.1.0 lacked.
const Variables kPackageOfLaterRecipe{{"deepspeed", "deepspeed"},
                                      {"flashinfer", "flashinfer-python"},
                                      {"llama-cpp-python", "llama-cpp-python"},
                                      {"mpi4py", "mpi4py"},
                                      {"xformers", "xformers"}};

// Joins a recipe's smoke.sh and smoke.py into one shell script. Both files are optional.
std::string smoke_test_script(const Files& files) {
  std::string script;
  if (const std::string* shell = find_entry(files, "smoke.sh")) script = *shell + "\n";
  if (const std::string* python = find_entry(files, "smoke.py")) {
    script += "python3 - <<'END_OF_PYTHON'\n" + *python + "\nEND_OF_PYTHON\n";
  }
  return script;
}

Recipe load_local_recipe(const std::string& name, const fs::path& directory) {
  constexpr size_t kLargestSmokeTest = kMiB;
  Files smoke_tests;
  for (const char* file_name : {"smoke.sh", "smoke.py"}) {
    const fs::path path = directory / file_name;
    if (is_file(path)) smoke_tests[file_name] = decode_text(read_file(path, kLargestSmokeTest), path);
  }

  return {.name = name,
          .table = TomlValue::read(directory / "recipe.toml"),
          .smoke_test = smoke_test_script(smoke_tests)};
}

// The normalised names by which a component can select the recipe.
Strings name_and_aliases_of(const Recipe& recipe) {
  Strings names{normalize_python_name(recipe.name)};
  if (const TomlValue* aliases = recipe.table.find("aliases")) {
    append(names, read_list(*aliases, read_distribution));
  }
  return names;
}

}  // namespace

std::optional<Recipe> RecipeCatalogue::find(const std::string& name) const {
  if (std::optional<Recipe> recipe = load(name)) return recipe;

  for (const std::string& candidate : names()) {
    std::optional<Recipe> recipe = load(candidate);
    if (recipe && contains(name_and_aliases_of(*recipe), normalize_python_name(name))) return recipe;
  }
  return std::nullopt;
}

std::optional<Recipe> RecipeCatalogue::find_unasked(const std::string& name,
                                                    const std::string& component) const {
  std::optional<Recipe> recipe = find(name);
  if (!recipe || !recipe->is_builtin() || locked_recipes_.contains(recipe->name)) return recipe;

  // The lock has a prebuilt component under the name of its Python package.
  const std::string* package = find_entry(kPackageOfLaterRecipe, recipe->name);
  if (package == nullptr) return recipe;
  const std::string locked_name =
      component.starts_with(kPrebuiltPrefix) ? kPrebuiltPrefix + *package : component;
  if (contains(locked_names_, locked_name)) return std::nullopt;
  return recipe;
}

Strings RecipeCatalogue::names() const {
  Strings names;
  if (fs::is_directory(local_directory_)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(local_directory_)) {
      names.push_back(entry.path().filename());
    }
  }
  // find() takes the first alias that matches, so the order must not depend on the file system.
  std::ranges::sort(names);

  for (const auto& [name, files] : locked_recipes_) append(names, {name});
  append(names, embedded_names("recipes"));
  return names;
}

std::optional<Recipe> RecipeCatalogue::load(const std::string& name) const {
  const fs::path directory = (local_directory_ / name).lexically_normal();
  if (is_file(directory / "recipe.toml")) return load_local_recipe(name, directory);

  const Files files = builtin_files_of(name);
  const std::string* toml = find_entry(files, "recipe.toml");
  if (toml == nullptr) return std::nullopt;
  return Recipe{.name = name,
                .table = TomlValue::parse(*toml, "<built in>/" + name + "/recipe.toml"),
                .builtin_files = files,
                .smoke_test = smoke_test_script(files)};
}

Files RecipeCatalogue::builtin_files_of(const std::string& name) const {
  if (const Files* locked = find_entry(locked_recipes_, name)) return *locked;
  return embedded_directory("recipes/" + name);
}

}  // namespace slipway::stack
