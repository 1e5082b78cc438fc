// Reads the files of knowledge/ that are compiled into the program, and looks up packages in them.

#include "audit/knowledge/knowledge.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "audit/knowledge/read_package.hpp"

namespace slipway::audit {
namespace {

struct KnowledgeFile {
  std::string_view path;
  std::string_view content;
};

const TomlValue& section_of(const TomlValue& file, const char* key) {
  const TomlValue* section = file.find(key);
  if (section == nullptr) throw file.error("the key " + quote(key) + " is missing").remedy("add the key");
  return *section;
}

std::map<Version, Version> read_version_table(const TomlValue& table) {
  std::map<Version, Version> versions;
  for (const TomlValue& row : table.members())
    versions[leading_version(row.key())] = leading_version(row.text());
  return versions;
}

DriverKnowledge read_drivers(const TomlValue& file) {
  DriverKnowledge drivers{.cuda = read_version_table(section_of(file, "cuda")),
                          .rocm = read_version_table(section_of(file, "rocm")),
                          .amdgpu = read_version_table(section_of(file, "amdgpu"))};
  for (const TomlValue& row : section_of(file, "ptx").members()) {
    drivers.ptx[leading_version(row.key())] = {.cuda = leading_version(section_of(row, "cuda").text()),
                                               .driver = leading_version(section_of(row, "driver").text())};
  }
  return drivers;
}

void read_licenses(const TomlValue& file, Knowledge& all) {
  for (const TomlValue& item : section_of(file, "identifiers").items())
    all.licenses[lower(item.text())] = item.text();
  for (const TomlValue& row : section_of(file, "spellings").members())
    all.licenses[lower(row.key())] = row.text();
  for (const TomlValue& item : section_of(file, "exceptions").items())
    all.license_exceptions.insert(item.text());
}

void add_package_knowledge(PackageKnowledge known, Knowledge& all) {
  for (const OldModules& old : known.old_modules) all.module_markers.insert({old.contain, old.lack});
  if (known.jit && !known.jit->gpus_file.empty()) all.gpu_list_files.insert(known.jit->gpus_file);
  all.packages.push_back(std::move(known));
}

Knowledge read_knowledge() {
  // cmake/embed.cmake generates the included file, with an entry {"PATH", "CONTENT"} for each file.
  const std::vector<KnowledgeFile> files{
#include "embedded_files.inc"
  };

  Knowledge all;
  for (const auto& [path, content] : files) {
    const TomlValue file = TomlValue::parse(content, path);
    file.expect_schema(1);
    if (path == "knowledge/drivers.toml") {
      all.drivers = read_drivers(file);
    } else if (path == "knowledge/licenses.toml") {
      read_licenses(file, all);
    } else if (path == "knowledge/python.toml") {
      for (const TomlValue& item : section_of(file, "modules_without_files").items()) {
        all.modules_without_files.insert(item.text());
      }
    } else {
      add_package_knowledge(read_package_knowledge(file), all);
    }
  }
  return all;
}

}  // namespace

Glob::Glob(const std::string& pattern) : pattern_(pattern), start_(pattern), end_(pattern) {
  constexpr const char* kWildcards = "*?[]\\";
  start_ = start_.substr(0, pattern.find_first_of(kWildcards));
  end_.remove_prefix(pattern.find_last_of(kWildcards) + 1);
}

bool Glob::matches(const std::string& text) const {
  return text.ends_with(end_) && text.starts_with(start_) &&
         ::fnmatch(pattern_.c_str(), text.c_str(), 0) == 0;
}

bool matches_any(const Globs& globs, const std::string& text) {
  return std::ranges::any_of(globs, [&](const std::string& pattern) { return Glob(pattern).matches(text); });
}

std::vector<const PackageKnowledge*> Knowledge::about_package(const std::string& name) const {
  std::vector<const PackageKnowledge*> found;
  for (const PackageKnowledge& known : packages) {
    if (matches_any(known.packages, name)) found.push_back(&known);
  }
  return found;
}

std::vector<const PackageKnowledge*> Knowledge::about_library(const std::string& file_name) const {
  std::vector<const PackageKnowledge*> found;
  for (const PackageKnowledge& known : packages) {
    if (matches_any(known.libraries, file_name)) found.push_back(&known);
  }
  return found;
}

const Knowledge& knowledge() {
  static const Knowledge all = read_knowledge();
  return all;
}

}  // namespace slipway::audit
