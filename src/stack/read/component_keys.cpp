// Validates the TOML keys of a component (a project that is compiled or installed into an image), and stores
// their values in a Component. The keys come from the stack, which is the file that describes the image, or
// from a recipe, which holds reusable default settings for one project.

#include "stack/read/component_keys.hpp"

#include <fmt/core.h>

#include <cstdint>

#include "base/text.hpp"
#include "base/units.hpp"
#include "stack/read/read_needs.hpp"
#include "stack/read/read_source.hpp"
#include "stack/read/values.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

// These keys describe the project itself, so a recipe's values also hold for a prebuilt package.
const Strings kProjectKeys{"provides", "jit", "image_env", "image_spelling", "relax", "smoke", "gpu_smoke"};
// A prebuilt component may have these keys too, but inherits them only from its recipe's table [prebuilt].
const Strings kPackageKeys{"name", "index", "extras", "run", "against", "targets"};
// These keys apply only to a component that is built from source.
const Strings kSourceBuildKeys{
    "ref",         "submodules",   "sparse",         "lfs",        "sha256",   "folder",   "patches",
    "compiler",    "env",          "options",        "tools",      "editable", "replace",  "prepare",
    "build",       "expect",       "metadata",       "job_memory", "prefer",   "spelling", "own_targets",
    "apt_patches", "apt_archives", "check_gpu_code", "groups",     "uv_lock"};

// An item of `targets`: a processor such as "sm_90", a glob pattern, or a product such as "h100".
std::string read_target_pattern(const TomlValue& value) {
  std::string text = lower(read_word(value));

  // Processors are not validated, because a recipe may support a GPU that this Slipway does not know yet.
  const bool is_processor = text.starts_with("sm_") || text.starts_with("gfx");
  const bool is_glob = text.find_first_of("*?[") != std::string::npos;
  if (is_processor || is_glob) return text;

  try {
    return gpu::Target::parse(text).processor;
  } catch (Error& error) {
    error.locate(value.place());
    throw;
  }
}

// Reads variables that are to receive the GPU list. Each value is an example of the format ("spelling") that
// the variable needs, such as "8.0;9.0".
void read_spelling_examples(const TomlValue& table, Variables& examples) {
  read_variables(table, examples);
  for (const TomlValue& example : table.members()) {
    const bool is_valid = spell_targets({}, example.text()).has_value();
    if (is_valid) continue;
    throw example.error("this value is not an example of two GPU targets")
        .remedy(R"(write "8.0;9.0", "80,90" or "gfx90a;gfx942")");
  }
}

// The user may name the C or the C++ compiler. The result always names the C compiler.
std::string read_compiler(const TomlValue& value) {
  // "clang++" ends in "g++", so it must be replaced first.
  const std::string name = replace_all(read_word(value), "clang++", "clang");
  return replace_all(name, "g++", "gcc");
}

uint64_t read_job_memory(const TomlValue& value) {
  // No compiler runs in less than a mebibyte. A smaller size is probably a number without its unit.
  const uint64_t bytes = parse_size(value.text()).value_or(0);
  if (bytes < kMiB) {
    throw value.error(quote(value.text()) + " is not a plausible memory size for a compile job")
        .remedy("write a size such as \"4GB\"");
  }
  return bytes;
}

// Each of the next three functions handles one group of keys, and ignores any other key.

void apply_build_key(const TomlValue& value, Component& component) {
  const std::string& key = value.key();
  if (key == "against") append(component.against, read_list(value));
  if (key == "tools") read_needs(value, component.tools, {"requirements", "conda", "without"});
  if (key == "metadata") component.metadata = value.boolean();

  if (key == "compiler") component.compiler = read_compiler(value);
  if (key == "env") read_variables(value, component.env);
  if (key == "prepare") component.prepare = read_script(value);
  if (key == "build") component.build = read_script(value);
  if (key == "expect") append(component.expect, read_list(value, read_path_in_source));
  if (key == "job_memory") component.job_memory = read_job_memory(value);

  if (key == "options") {
    // Options are command-line arguments, so duplicates are kept.
    const Strings options = read_list(value, read_line);
    component.options.insert(component.options.end(), options.begin(), options.end());
  }
}

void apply_gpu_key(const TomlValue& value, Component& component) {
  const std::string& key = value.key();
  if (key == "targets") component.targets = read_list(value, read_target_pattern);
  if (key == "prefer") append(component.prefer, names_of(read_gpus(value)));
  if (key == "own_targets") component.own_targets = value.boolean();
  if (key == "check_gpu_code") component.check_gpu_code = value.boolean();
  if (key == "spelling") read_spelling_examples(value, component.spelling);
}

void apply_install_key(const TomlValue& value, Component& component) {
  const std::string& key = value.key();
  if (key == "provides") append(component.provides, read_list(value, read_distribution));
  if (key == "extras") append(component.extras, read_list(value, read_distribution));
  if (key == "relax") append(component.relax, read_list(value, read_distribution));
  if (key == "run") read_needs(value, component.run, {"requirements", "without"});

  if (key == "editable") component.editable = value.boolean();
  if (key == "replace") component.replace = value.boolean();
  if (key == "jit") component.jit = value.boolean();
  if (key == "image_env") read_variables(value, component.image_env);
  if (key == "image_spelling") read_spelling_examples(value, component.image_spelling);
  if (key == "groups") append(component.groups, read_list(value, read_distribution));
  if (key == "uv_lock") component.uses_uv_lock = value.boolean();

  if (key == "gpu_smoke") component.gpu_smoke = read_script(value);
  if (key == "smoke") {
    component.smoke = read_script(value);
    if (trim(component.smoke).empty()) component.tests_imports = false;
  }
}

// The key `name` gives the component's own distribution, which must come first in `provides`.
void set_own_distribution(const std::string& distribution, Component& component) {
  std::erase(component.provides, distribution);
  component.provides.insert(component.provides.begin(), distribution);
}

bool key_applies_to(const std::string& key, const Component& component) {
  using Kind = Source::Kind;
  const Kind kind = component.source.kind;

  if (key == "ref" || key == "submodules" || key == "sparse" || key == "lfs") return kind == Kind::Git;
  if (key == "sha256") return kind == Kind::Archive || kind == Kind::AptSource;
  if (key == "apt_patches" || key == "apt_archives") return kind == Kind::AptSource;
  if (key == "index") return kind == Kind::Sdist || kind == Kind::Wheel;
  if (contains(kSourceBuildKeys, key)) return component.is_built();
  return true;
}

}  // namespace

Strings component_keys_with(const Strings& extra_keys) {
  Strings keys = extra_keys;
  append(keys, source_kind_keys());
  append(keys, kProjectKeys);
  append(keys, kPackageKeys);
  append(keys, kSourceBuildKeys);
  return keys;
}

void apply_component_table(const TomlValue& table, const Recipe* recipe, Component& component) {
  // A new source resets options such as `ref`, so the source comes first wherever the table has its key.
  apply_source_kind(table, recipe, component);

  for (const TomlValue& value : table.members()) {
    apply_source_option(value, recipe, component);
    apply_build_key(value, component);
    apply_gpu_key(value, component);
    apply_install_key(value, component);
  }

  if (const TomlValue* name = table.find("name")) set_own_distribution(read_distribution(*name), component);
}

void apply_keys_for_prebuilt(const TomlValue& table, Component& component) {
  for (const TomlValue& value : table.members()) {
    if (contains(kProjectKeys, value.key())) apply_install_key(value, component);
  }
}

const Strings& source_build_keys() { return kSourceBuildKeys; }

void refuse_inapplicable_keys(const TomlValue& table, const Component& component) {
  for (const TomlValue& value : table.members()) {
    if (key_applies_to(value.key(), component)) continue;
    const std::string cause = fmt::format("{} conflicts with the source of {}, which is {}", value.key(),
                                          component.name, component.source.str());
    throw value.key_error(cause).remedy("remove the key, or choose a source that the key applies to");
  }
}

}  // namespace slipway::stack
