// Reads a pylock.toml (PEP 751) into exact requirements, and refuses entries that a lock file cannot record.
// add_pylock() is declared in stack/python/requirements.hpp.

#include <string>
#include <vector>

#include "base/toml.hpp"
#include "stack/python/requirements.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// The usual cause of a missing key is a package that has a local `path` in place of a `url`.
const TomlValue& require_pylock_key(const TomlValue& table, const std::string& key) {
  if (const TomlValue* value = table.find(key)) return *value;
  throw table.error("this entry has no " + key)
      .remedy("if the package is on this machine, make it a component");
}

// A wheel, an sdist or an archive in a pylock.toml.
struct PylockFile {
  std::string url;
  std::string sha256;

  std::string url_with_hash() const { return url + "#sha256=" + sha256; }
};

PylockFile read_pylock_file(const TomlValue& table) {
  return {.url = read_url(require_pylock_key(table, "url")),
          .sha256 = require_pylock_key(require_pylock_key(table, "hashes"), "sha256").text()};
}

std::string read_pylock_git_url(const TomlValue& vcs) {
  const std::string repository = read_word(require_pylock_key(vcs, "url"));
  const std::string commit = read_word(require_pylock_key(vcs, "commit-id"));

  std::string url = "git+" + repository + "@" + commit;
  if (const TomlValue* directory = vcs.find("subdirectory")) url += "#subdirectory=" + read_word(*directory);
  return url;
}

// Makes the listed files the only acceptable files of the package.
// If the entry lists no file, the indexes serve the package.
void add_pylock_files(const TomlValue& package, const std::string& name, Requirements& requirements) {
  std::vector<const TomlValue*> tables;
  if (const TomlValue* wheels = package.find("wheels")) tables = items_of(*wheels);
  if (const TomlValue* sdist = package.find("sdist")) tables.push_back(sdist);

  for (const TomlValue* table : tables) {
    const PylockFile file = read_pylock_file(*table);
    requirements.file_urls.push_back(file.url_with_hash());
    requirements.hashes[name].push_back(file.sha256);
  }
}

void add_pylock_package(const TomlValue& package, Requirements& requirements) {
  const std::string name = read_distribution(require_pylock_key(package, "name"));

  std::string pin;
  if (const TomlValue* vcs = package.find("vcs")) {
    pin = name + " @ " + read_pylock_git_url(*vcs);
  } else if (const TomlValue* archive = package.find("archive")) {
    pin = name + " @ " + read_pylock_file(*archive).url_with_hash();
    if (const TomlValue* directory = archive->find("subdirectory")) {
      pin += "&subdirectory=" + read_word(*directory);
    }
  } else {
    pin = name + "==" + read_word(require_pylock_key(package, "version"));
    add_pylock_files(package, name, requirements);
  }

  if (const TomlValue* marker = package.find("marker")) pin += " ; " + read_line(*marker);
  requirements.pylock_pins.push_back(pin);
}

}  // namespace

void add_pylock(const fs::path& file, Requirements& requirements) {
  const TomlValue document = TomlValue::read(file);
  for (const TomlValue& package : require_pylock_key(document, "packages").items()) {
    add_pylock_package(package, requirements);
  }
}

}  // namespace slipway::stack
