#include "stack/read/catalogue.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace slipway::stack {
namespace {

std::string smoke_test_of(const Files& files) {
  std::string script;
  if (files.contains("smoke.sh")) script = files.at("smoke.sh") + "\n";
  if (files.contains("smoke.py"))
    script += "python3 - <<'END_OF_PYTHON'\n" + files.at("smoke.py") + "\nEND_OF_PYTHON\n";
  return script;
}

}  // namespace

std::optional<Recipe> Catalogue::open(const std::string& name) const {
  if (const fs::path directory = (own_ / name).lexically_normal(); is_file(directory / "recipe.toml")) {
    Files tests;
    for (const char* test : {"smoke.sh", "smoke.py"}) {
      if (is_file(directory / test))
        tests[test] = decode_text(read_file(directory / test, kMiB), directory / test);
    }
    return Recipe{name, TomlValue::read(directory / "recipe.toml"), {}, smoke_test_of(tests)};
  }
  const Files files = pinned_.contains(name) ? pinned_.at(name) : embedded_directory("recipes/" + name);
  if (!files.contains("recipe.toml")) return std::nullopt;
  return Recipe{name, TomlValue::parse(files.at("recipe.toml"), "<built in>/" + name + "/recipe.toml"), files,
                smoke_test_of(files)};
}

Words Catalogue::names() const {
  Words names;
  if (fs::is_directory(own_)) {
    for (const auto& entry : fs::directory_iterator(own_)) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  for (const auto& entry : pinned_) append(names, {entry.first});
  append(names, embedded_names("recipes"));
  return names;
}

std::optional<Recipe> Catalogue::find(const std::string& name) const {
  if (auto recipe = open(name)) return recipe;
  for (const std::string& other : names()) {
    std::optional<Recipe> recipe = open(other);
    if (!recipe) continue;
    const TomlValue* aliases = recipe->table.find("aliases");
    Words all = aliases == nullptr ? Words() : read_list(*aliases, read_distribution);
    all.push_back(python_name(other));
    if (std::ranges::count(all, python_name(name)) > 0) return recipe;
  }
  return std::nullopt;
}

}  // namespace slipway::stack
