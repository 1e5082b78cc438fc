// Reads and validates the TOML keys for the source and the patches of a component (a project to build). The
// keys come from the stack, which is the file that describes an image, or from a recipe, which holds a
// project's default settings. Local paths are made relative to the stack's directory.

#include "stack/read/read_source.hpp"

#include <fmt/core.h>

#include <map>
#include <string_view>

#include "base/text.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

const std::map<std::string, Source::Kind> kSourceKindByKey{
    {"git", Source::Kind::Git},         {"sdist", Source::Kind::Sdist},
    {"archive", Source::Kind::Archive}, {"apt_source", Source::Kind::AptSource},
    {"path", Source::Kind::Path},       {"wheel", Source::Kind::Wheel},
    {"in_base", Source::Kind::InBase},  {"preinstalled", Source::Kind::Preinstalled}};

constexpr size_t kSha256Digits = 64;
// This is the shortest abbreviation that git prints by default.
constexpr size_t kShortestCommitDigits = 7;

// Makes a path that a recipe or the stack wrote relative to the stack's directory.
std::string path_from_stack_directory(const std::string& path, const Recipe* recipe) {
  if (recipe == nullptr) return fs::path(path).lexically_normal();
  return (fs::path("recipes") / recipe->name / path).lexically_normal();
}

// "2.8" becomes "==2.8", "*" becomes an empty string, and a specifier such as ">=2.8" only loses its spaces.
std::string read_version_specifier(const TomlValue& value) {
  constexpr std::string_view kAllowedCharacters = "abcdefghijklmnopqrstuvwxyz0123456789.*+!<>=~,-_";
  constexpr std::string_view kOperatorCharacters = "<>=!~";

  std::string text = replace_all(read_word(value), " ", "");
  if (lower(text).find_first_not_of(kAllowedCharacters) != std::string::npos) {
    throw value.error(quote(text) + " is not a version")
        .remedy(R"(write a version such as "2.8.3", ">=2.8" or "*"; for a URL, use the key `archive`)");
  }
  if (text == "*") return "";

  const bool has_operator = kOperatorCharacters.find(text.front()) != std::string_view::npos;
  if (has_operator) return text;
  return "==" + text;
}

// Returns lower-case digits, without any "sha256:" prefix. `description` is for the error message.
std::string read_hex_hash(const TomlValue& value, size_t fewest_digits, const std::string& description) {
  std::string hash = replace_all(lower(value.word()), "sha256:", "");
  const bool has_valid_length = hash.size() >= fewest_digits && hash.size() <= kSha256Digits;
  const bool is_hexadecimal = hash.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (!has_valid_length || !is_hexadecimal) {
    throw value.error(quote(value.word()) + " is not " + description)
        .remedy(fmt::format("write {} or more hexadecimal digits", fewest_digits));
  }
  return hash;
}

// The value for Source::where.
std::string read_source_location(const TomlValue& value, Source::Kind kind) {
  if (kind == Source::Kind::Preinstalled) return "";
  if (kind == Source::Kind::Sdist || kind == Source::Kind::Wheel) return read_version_specifier(value);
  if (kind == Source::Kind::InBase) return read_absolute_path(value);

  const std::string text = read_word(value);
  std::string_view location = text;
  consume_prefix(location, "file://");
  return std::string(location);
}

void replace_source(const TomlValue& value, const Recipe* recipe, Source& source) {
  source.kind = kSourceKindByKey.at(value.key());
  source.where = read_source_location(value, source.kind);
  if (source.is_local()) source.where = path_from_stack_directory(source.where, recipe);

  // A recipe's ref and hash belong to the recipe's source, and not to the replacement.
  source.ref.clear();
  source.sha256.clear();

  if (source.kind == Source::Kind::Archive && !source.is_local()) source.where = read_url(value);
  if (source.kind == Source::Kind::AptSource && source.where.find('=') == std::string::npos) {
    throw value.error("apt_source names no version")
        .remedy(R"(write "NAME=VERSION", with or without Debian's revision)");
  }
}

bool selects_source_kind(const TomlValue& value) {
  if (value.key() == "preinstalled") return value.boolean();
  return kSourceKindByKey.contains(value.key());
}

// The value is true for all submodules, false for none, or a list of paths.
void read_submodules(const TomlValue& value, Source& source) {
  if (value.is_boolean()) {
    source.submodules = value.boolean();
    source.submodule_paths.clear();
  } else {
    append(source.submodule_paths, read_list(value, read_path_in_source));
    source.submodules = !source.submodule_paths.empty();
  }
}

Patch read_commit_patch(const TomlValue& table) {
  table.allow({"commit", "paths", "git"});
  const TomlValue* commit = table.find("commit");
  if (commit == nullptr) {
    throw table.error("this patch names no commit")
        .remedy("write { commit = \"HASH\" }, or the path of a file");
  }

  Patch patch{.name = read_hex_hash(*commit, kShortestCommitDigits, "a commit hash"),
              .is_commit = true,
              .place = table.place()};
  if (const TomlValue* paths = table.find("paths")) patch.paths = read_list(*paths);
  if (const TomlValue* repository = table.find("git")) patch.git = read_word(*repository);
  return patch;
}

// A built-in recipe has no directory on the host, so the patch carries its own text.
Patch read_builtin_patch(const TomlValue& value, const Recipe& recipe) {
  const std::string name = recipe.name + "/" + read_word(value);
  const std::string* text = find_entry(recipe.builtin_files, value.text());
  if (text == nullptr) throw value.error("the recipe has no such file");
  return {.name = name, .text = *text, .place = value.place()};
}

Patch read_patch(const TomlValue& value, const Recipe* recipe) {
  if (value.is_table()) return read_commit_patch(value);
  if (recipe != nullptr && recipe->is_builtin()) return read_builtin_patch(value, *recipe);
  return {.name = path_from_stack_directory(read_word(value), recipe), .place = value.place()};
}

}  // namespace

Strings source_kind_keys() {
  Strings keys;
  for (const auto& [key, kind] : kSourceKindByKey) keys.push_back(key);
  return keys;
}

void apply_source_kind(const TomlValue& table, const Recipe* recipe, Component& component) {
  const TomlValue* earlier_source = nullptr;
  for (const TomlValue& value : table.members()) {
    if (!selects_source_kind(value)) continue;
    if (earlier_source != nullptr) {
      const std::string cause = fmt::format("{} has two sources that conflict, {} and {}", component.name,
                                            earlier_source->key(), value.key());
      throw value.key_error(cause).remedy("remove one of the two keys");
    }
    replace_source(value, recipe, component.source);
    earlier_source = &value;
  }
}

void apply_source_option(const TomlValue& value, const Recipe* recipe, Component& component) {
  const std::string& key = value.key();
  Source& source = component.source;

  if (key == "ref") source.ref = read_word(value);
  if (key == "submodules") read_submodules(value, source);
  if (key == "sparse") append(source.sparse, read_list(value, read_path_in_source));
  if (key == "lfs") source.lfs = value.boolean();

  if (key == "index") source.index = read_url(value);
  if (key == "sha256") source.sha256 = read_hex_hash(value, kSha256Digits, "a SHA-256");
  if (key == "apt_patches") source.apt_patches = value.boolean();
  if (key == "apt_archives") append(source.apt_archives, read_list(value, read_path_in_source));

  if (key == "folder") component.directory = read_path_in_source(value);
  if (key == "patches") {
    for (const TomlValue* item : items_of(value)) component.patches.push_back(read_patch(*item, recipe));
  }
}

}  // namespace slipway::stack
