#include "stack/read/read_component.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "stack/read/choose_gpus.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

using SourceKind = Source::Kind;

const std::map<std::string, SourceKind> kSourceKeys{
    {"git", SourceKind::Git},         {"sdist", SourceKind::Sdist},
    {"archive", SourceKind::Archive}, {"apt_source", SourceKind::AptSource},
    {"path", SourceKind::Path},       {"wheel", SourceKind::Wheel},
    {"in_base", SourceKind::InBase},  {"preinstalled", SourceKind::Preinstalled}};
const Words kKeysOfAnySource{"provides", "jit", "image_env", "image_spelling", "relax", "smoke"};
const Words kKeysOfPrebuilt{"name", "index", "extras", "run", "against", "targets", "gpus", "recipe"};
const Words kKeysOfBuilt{"ref",     "submodules", "sparse",      "lfs",         "sha256",      "folder",
                         "patches", "compiler",   "env",         "options",     "tools",       "editable",
                         "replace", "prepare",    "build",       "expect",      "metadata",    "job_memory",
                         "prefer",  "spelling",   "own_targets", "apt_patches", "apt_archives"};

Words keys_of_layer(const Words& more) {
  Words keys = more;
  for (const auto& entry : kSourceKeys) keys.push_back(entry.first);
  for (const Words* some : {&kKeysOfAnySource, &kKeysOfPrebuilt, &kKeysOfBuilt}) append(keys, *some);
  if (std::ranges::count(more, "gpus") == 0)
    std::erase_if(keys, [](const auto& key) { return key == "gpus" || key == "recipe"; });
  return keys;
}

std::string read_specifier(const TomlValue& value) {
  const std::string text = replace_all(read_word(value), " ", "");
  if (lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.*+!<>=~,-_") != std::string::npos)
    throw value.error(quote(text) + " is not a version")
        .remedy(R"(write it as "2.8.3", ">=2.8" or "*"; a URL is an archive)");
  if (text == "*") return "";
  return std::string_view("<>=!~").find(text[0]) == std::string::npos ? "==" + text : text;
}

std::string read_hash(const TomlValue& value, size_t shortest, const std::string& what) {
  std::string hash = replace_all(lower(value.word()), "sha256:", "");
  if (hash.size() < shortest || hash.size() > 64 ||
      hash.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw value.error(quote(value.word()) + " is not " + what)
        .remedy(fmt::format("write {} or more hexadecimal digits", shortest));
  return hash;
}

// A product stands for its processor. A target that this Slipway does not know yet is no fault.
std::string read_target_pattern(const TomlValue& value) {
  std::string text = lower(read_word(value));
  if (text.starts_with("sm_") || text.starts_with("gfx") || text.find_first_of("*?[") != std::string::npos)
    return text;
  try {
    return gpu::Target::parse(text).processor;
  } catch (Error& error) {
    error.locate(value.place());
    throw;
  }
}

void read_spelling(const TomlValue& table, Variables& examples) {
  read_variables(table, examples);
  for (const TomlValue& example : table.members()) {
    if (!spell({}, example.text()))
      throw example.error("this is not an example of two targets")
          .remedy(R"(write "8.0;9.0", "80,90" or "gfx90a;gfx942")");
  }
}

// Lays tables over a component, one after another.
class Layering {
 public:
  explicit Layering(Component& component) : to_(component) {}

  // `recipe` is null for the stack's own table. With `only`, other keys are passed over.
  void add(const TomlValue& table, const Recipe* recipe, const Words* only = nullptr) {
    recipe_ = recipe;
    if (only == nullptr) choose_source(table);
    for (const TomlValue& value : table.members()) {
      if (only != nullptr && std::ranges::count(*only, value.key()) == 0) continue;
      add_to_source(value);
      add_to_build(value);
      add_to_result(value);
    }
    if (const auto* name = table.find("name"); name != nullptr && only == nullptr) {
      std::erase(to_.provides, read_distribution(*name));
      to_.provides.insert(to_.provides.begin(), read_distribution(*name));
    }
  }

 private:
  std::string local(const std::string& path) const {
    return (recipe_ == nullptr ? fs::path(path) : fs::path("recipes") / recipe_->name / path)
        .lexically_normal();
  }

  void choose_source(const TomlValue& table) {
    const TomlValue* chosen = nullptr;
    Source& source = to_.source;
    for (const TomlValue& value : table.members()) {
      if (!kSourceKeys.contains(value.key()) || (value.key() == "preinstalled" && !value.boolean())) continue;
      if (chosen != nullptr) {
        throw value
            .key_error(fmt::format("{} has two sources that conflict, {} and {}", to_.name, chosen->key(),
                                   value.key()))
            .remedy("keep one of them");
      }
      chosen = &value;
      source.kind = kSourceKeys.at(value.key());
      source.ref = source.sha256 = source.where = "";
      if (source.kind == SourceKind::Sdist || source.kind == SourceKind::Wheel) {
        source.where = read_specifier(value);
      } else if (source.kind != SourceKind::Preinstalled) {
        source.where = source.kind == SourceKind::InBase ? read_absolute(value) : read_word(value);
        if (source.where.starts_with("file://")) source.where.erase(0, source.where.find("//") + 2);
      }
      if (source.is_local()) source.where = local(source.where);
      if (source.kind == SourceKind::Archive && !source.is_local()) read_url(value);
      if (source.kind == SourceKind::AptSource && !cut(source.where, '=').after)
        throw value.error("this names no version")
            .remedy(R"(write "NAME=VERSION", with or without Debian's revision)");
    }
  }

  void add_to_source(const TomlValue& value) {
    const std::string& key = value.key();
    Source& source = to_.source;
    if (key == "ref") source.ref = read_word(value);
    if (key == "index") source.index = read_url(value);
    if (key == "sha256") source.sha256 = read_hash(value, 64, "a SHA-256");
    if (key == "sparse") append(source.sparse, read_list(value, read_inner_path));
    if (key == "lfs") source.lfs = value.boolean();
    if (key == "apt_patches") source.apt_patches = value.boolean();
    if (key == "apt_archives") append(source.apt_archives, read_list(value, read_inner_path));
    if (key == "folder") to_.directory = read_inner_path(value);
    if (key == "submodules") {
      if (value.is_boolean()) source.submodule_paths.clear();
      if (!value.is_boolean()) append(source.submodule_paths, read_list(value, read_inner_path));
      source.submodules = value.is_boolean() ? value.boolean() : !source.submodule_paths.empty();
    }
    if (key != "patches") return;
    for (const TomlValue* item : items_of(value)) to_.patches.push_back(read_patch(*item));
  }

  Patch read_patch(const TomlValue& value) const {
    Patch patch{.place = value.place()};
    if (value.is_table()) {
      value.allow({"commit", "paths", "git"});
      const TomlValue* commit = value.find("commit");
      if (commit == nullptr)
        throw value.error("this patch names no commit")
            .remedy("write { commit = \"HASH\" }, or a file's path");
      patch.is_commit = true;
      patch.name = read_hash(*commit, 7, "a commit");
      if (const auto* paths = value.find("paths")) patch.paths = read_list(*paths);
      if (const auto* git = value.find("git")) patch.git = read_word(*git);
    } else if (recipe_ != nullptr && !recipe_->built_in.empty()) {
      patch.name = recipe_->name + "/" + read_word(value);
      if (!recipe_->built_in.contains(value.text())) throw value.error("the recipe has no such file");
      patch.text = recipe_->built_in.at(value.text());
    } else {
      patch.name = local(read_word(value));
    }
    return patch;
  }

  void add_to_build(const TomlValue& value) {
    const std::string& key = value.key();
    if (key == "against") append(to_.against, read_list(value));
    if (key == "compiler")
      to_.compiler = replace_all(replace_all(read_word(value), "clang++", "clang"), "g++", "gcc");
    if (key == "env") read_variables(value, to_.env);
    if (key == "tools") read_needs(value, to_.tools, {"requirements", "conda", "without"});
    if (key == "prepare") to_.prepare = read_script(value);
    if (key == "build") to_.build = read_script(value);
    if (key == "metadata") to_.metadata = value.boolean();
    if (key == "targets") to_.targets = read_list(value, read_target_pattern);
    if (key == "prefer") append(to_.prefer, names_of(read_gpus(value)));
    if (key == "own_targets") to_.own_targets = value.boolean();
    if (key == "options") {
      for (std::string& option : read_list(value, read_line)) to_.options.push_back(std::move(option));
    }
    if (key == "job_memory") {
      to_.job_memory = parse_size(value.text()).value_or(0);
      if (to_.job_memory < kMiB)
        throw value.error(quote(value.text()) + " is not the memory of a compiler")
            .remedy("write a size such as \"4GB\"");
    }
    if (key == "spelling") read_spelling(value, to_.spelling);
  }

  void add_to_result(const TomlValue& value) {
    const std::string& key = value.key();
    if (key == "provides") append(to_.provides, read_list(value, read_distribution));
    if (key == "extras") append(to_.extras, read_list(value, read_distribution));
    if (key == "relax") append(to_.relax, read_list(value, read_distribution));
    if (key == "run") read_needs(value, to_.run, {"requirements", "without"});
    if (key == "expect") append(to_.expect, read_list(value, read_inner_path));
    if (key == "editable") to_.editable = value.boolean();
    if (key == "replace") to_.replace = value.boolean();
    if (key == "jit") to_.jit = value.boolean();
    if (key == "image_env") read_variables(value, to_.image_env);
    if (key == "image_spelling") read_spelling(value, to_.image_spelling);
    if (key == "smoke") to_.smoke = read_script(value);
  }

  Component& to_;
  const Recipe* recipe_ = nullptr;
};

void add_recipe(Component& component, const Recipe& recipe, const std::string& vendor, bool prebuilt) {
  const TomlValue& top = recipe.table;
  top.expect_schema(1);
  top.allow(keys_of_layer({"schema", "summary", "aliases", "cuda", "rocm", "prebuilt"}));
  for (const char* name : {"cuda", "rocm", "prebuilt"}) {
    if (const auto* part = top.find(name)) part->allow(keys_of_layer({}));
  }
  const TomlValue* own = vendor.empty() ? nullptr : top.find(vendor);
  if (!prebuilt && own == nullptr && (top.find("cuda") != nullptr || top.find("rocm") != nullptr)) {
    throw Error(Fault::Input, vendor.empty()
                                  ? component.name + " is compiled for GPUs, but the stack names none"
                                  : fmt::format("{} does not support the stack's GPUs: it is for {} only",
                                                component.name, vendor == "cuda" ? "ROCm" : "CUDA"))
        .at(component.place)
        .remedy(vendor.empty() ? R"(add a line such as gpus = ["h100"] above the tables)"
                               : "remove it, or change gpus");
  }
  component.recipe = recipe.name;
  component.smoke = recipe.smoke;
  Layering layers(component);
  for (const TomlValue* table : {&top, own}) {
    if (table != nullptr) layers.add(*table, &recipe, prebuilt ? &kKeysOfAnySource : nullptr);
  }
  if (const auto* table = top.find("prebuilt"); table != nullptr && prebuilt) {
    if (table->find("provides") != nullptr) component.provides.clear();
    layers.add(*table, &recipe);
  }
}

// Keys that the chosen source would pass over in silence.
void refuse_idle_keys(const Component& component, const TomlValue& table) {
  const SourceKind kind = component.source.kind;
  for (const TomlValue& value : table.members()) {
    const auto among = [&](const Words& keys) { return std::ranges::count(keys, value.key()) > 0; };
    const bool idle = (!component.is_built() && among(kKeysOfBuilt)) ||
                      (kind != SourceKind::Git && among({"ref", "submodules", "sparse", "lfs"})) ||
                      (kind != SourceKind::Archive && kind != SourceKind::AptSource && among({"sha256"})) ||
                      (kind != SourceKind::AptSource && among({"apt_patches", "apt_archives"})) ||
                      (kind != SourceKind::Sdist && kind != SourceKind::Wheel && among({"index"}));
    if (!idle) continue;
    throw value
        .key_error(fmt::format("{} conflicts with the source of {}, which is {}", value.key(), component.name,
                               component.source.str()))
        .remedy("remove it, or choose a source that it applies to");
  }
}

}  // namespace

std::optional<Component> read_component(const TomlValue& table, const Catalogue& catalogue, Stack& stack) {
  Component component{.name = lower(table.key()), .place = table.key_place()};
  if (required_name(component.name) != python_name(component.name) || component.name.empty() ||
      component.name.size() > 80)
    throw table.key_error(quote(table.key()) + " cannot name a component")
        .remedy("use letters, digits, -, _ and .");
  if (!table.is_table())
    throw table.error(component.name + " must be a table that names its source")
        .remedy(
            R"(write { wheel = "VERSION" }, { sdist = "VERSION" }, { git = "URL", ref = "REF" } or { path = "FOLDER" })");
  table.allow(keys_of_layer({"gpus"}));

  const TomlValue* asked = table.find("recipe");
  const std::optional<Recipe> recipe =
      catalogue.find(asked == nullptr ? component.name : read_distribution(*asked));
  if (asked != nullptr && !recipe) {
    throw asked->error("there is no recipe " + quote(asked->text()))
        .remedy(suggest(asked->text(), catalogue.names(),
                        "write one as recipes/" + printable(asked->text()) + "/recipe.toml"));
  }
  if (recipe) {
    const bool prebuilt = table.find("wheel") != nullptr ||
                          (table.find("preinstalled") != nullptr && table.find("preinstalled")->boolean());
    add_recipe(component, *recipe, stack.gpus.empty() ? "" : gpu::toolkit_of(stack.gpus[0].vendor), prebuilt);
    if (!recipe->built_in.empty()) stack.builtin_recipes[recipe->name] = recipe->built_in;
  }
  Layering(component).add(table, nullptr);
  const SourceKind kind = component.source.kind;
  if (kind == SourceKind::None) {
    throw table
        .key_error(component.name + " has no source" + (recipe ? "" : ", and no recipe that names one"))
        .remedy(suggest(recipe ? "" : component.name, catalogue.names(),
                        "give it git, sdist, archive, path or wheel"));
  }
  refuse_idle_keys(component, table);
  if (component.provides.empty() && (kind == SourceKind::Sdist || !component.is_built()))
    component.provides = {component.distribution()};
  for (Patch& patch : component.patches) {
    if (!patch.is_commit || !patch.git.empty()) continue;
    if (kind != SourceKind::Git)
      throw Error(Fault::Input, "this commit has no repository")
          .at(patch.place)
          .remedy("add git = \"URL\" to it");
    patch.git = component.source.where;
  }
  if (choose_gpus(component, table.find("gpus"), stack.gpus)) return component;
  stack.left_out.emplace(component.name, component.place);
  return std::nullopt;
}

}  // namespace slipway::stack
