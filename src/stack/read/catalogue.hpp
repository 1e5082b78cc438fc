#pragma once

// Finds recipes, each of which holds the default settings for building one project, such as PyTorch. A recipe
// is a directory with a recipe.toml, any patches, and perhaps a smoke test (see docs/recipes.md). A stack,
// the TOML description of an image, uses recipes for the projects that it builds.

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/toml.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

struct Recipe {
  std::string name;
  TomlValue table;  // the content of recipe.toml
  // Every file of a built-in recipe. Empty for a local recipe, whose files stay in recipes/NAME.
  Files builtin_files;
  std::string smoke_test;  // one shell script that runs the recipe's smoke.sh and smoke.py; may be empty

  bool is_builtin() const { return !builtin_files.empty(); }
};

// The recipes that one stack can use. For each name, the first of these places wins:
//   1. the directory recipes/ beside the stack;
//   2. the copies of built-in recipes in the stack's lock, so a newer Slipway does not change a locked build;
//   3. the recipes that are compiled into this program.
class RecipeCatalogue {
 public:
  // `locked_names` are the components that the stack's lock knows.
  RecipeCatalogue(const fs::path& stack_directory, std::map<std::string, Files> locked_recipes,
                  Strings locked_names = {})
      : local_directory_(stack_directory / "recipes"),
        locked_recipes_(std::move(locked_recipes)),
        locked_names_(std::move(locked_names)) {}

  // Looks for a recipe with exactly this name, and then for a recipe whose normalised name or alias matches.
  std::optional<Recipe> find(const std::string& name) const;
  // The same for a component that names no recipe. A component that was locked without a recipe gets no
  // built-in recipe, although a later release has added one.
  std::optional<Recipe> find_unasked(const std::string& name, const std::string& component) const;
  // The names of all recipes, without aliases.
  Strings names() const;

 private:
  std::optional<Recipe> load(const std::string& name) const;
  Files builtin_files_of(const std::string& name) const;

  fs::path local_directory_;
  std::map<std::string, Files> locked_recipes_;
  Strings locked_names_;
};

}  // namespace slipway::stack
