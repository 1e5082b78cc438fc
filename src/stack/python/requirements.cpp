// Reads requirements.txt files through pip's own parser, and pylock.toml files as TOML. Both readers collect
// the packages, indexes and hashes in a Requirements, and refuse entries that a lock file cannot record.

#include "stack/python/requirements.hpp"

#include <nlohmann/json.hpp>

#include <compare>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/toml.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "stack/lock/host_tools.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

bool has_url_with_password(const std::string& line) {
  for (const std::string& word : split(line, ' ')) {
    // In git+ssh://git@host/repo@v1, the user "git" is no secret, and the second "@" starts a ref.
    const Url url(word);
    if (!url.scheme.empty() && !url.scheme.ends_with("ssh") && !url.credentials.empty()) return true;
  }
  return false;
}

// Whether the lines of a file are requirements (-r) or constraints (-c).
enum class FileRole { Requirements, Constraints };

// kit/host/requirements_file.py parses one file at a time, and documents the JSON object for a line.
// This class follows the includes, because only `read` knows where the files are.
class RequirementsFileReader {
 public:
  RequirementsFileReader(const ReadFile& read, Expansion expansion, Requirements& requirements)
      : read_(read), expansion_(expansion), requirements_(requirements) {}

  void add_file(const std::string& path, FileRole role) {
    const bool is_first_visit = visited_.insert({.path = path, .role = role}).second;
    if (!is_first_visit) return;

    const Json parsed_file = parse_file(path);
    for (const Json& line : array_at(parsed_file, "lines")) {
      try {
        check_line(line);
        add_included_files(line, path);
        add_line(line, role);
      } catch (Error& error) {
        error.locate({.file = path,
                      .line = static_cast<int>(integer_at(line, "number")),
                      .text = mask_credentials(string_at(line, "written"))});
        throw;
      }
    }
  }

 private:
  // One file may be included in both roles.
  struct Visit {
    std::string path;
    FileRole role;

    auto operator<=>(const Visit&) const = default;
  };

  Json parse_file(const std::string& path) const {
    const std::optional<std::string> bytes = read_(path);
    if (!bytes) {
      throw Error(Fault::Input, "there is no file " + quote(path))
          .remedy("check the path of the requirements file");
    }
    const Json request{{"text", decode_text(*bytes, path)},
                       {"expand", expansion_ == Expansion::EnvironmentVariables}};
    return call_kit_script("host/requirements_file.py", request);
  }

  static void check_line(const Json& line) {
    if (has_url_with_password(string_at(line, "expanded"))) {
      throw Error(Fault::Input, "a password in a URL would end up in the lock")
          .remedy("put the password in ~/.netrc");
    }
    const std::string cause = string_at(line, "error");
    if (!cause.empty()) {
      throw Error(Fault::Input, quote(string_at(line, "written")) + " cannot be locked: " + cause)
          .remedy("write NAME>=VERSION or NAME @ URL; make a local directory or a repository a component");
    }
  }

  // As in pip, the option alone decides the role, so -r in a constraints file includes requirements.
  void add_included_files(const Json& line, const fs::path& including_file) {
    const fs::path directory = including_file.parent_path();
    for (const std::string& file : strings_at(line, "requirement_files")) {
      add_file((directory / file).lexically_normal(), FileRole::Requirements);
    }
    for (const std::string& file : strings_at(line, "constraint_files")) {
      add_file((directory / file).lexically_normal(), FileRole::Constraints);
    }
  }

  void add_line(const Json& line, FileRole role) {
    append(requirements_.indexes, strings_at(line, "indexes"));
    append(requirements_.find_links, strings_at(line, "find_links"));
    append(requirements_.uv_options, strings_at(line, "uv_options"));

    const std::string requirement = string_at(line, "requirement");
    if (requirement.empty()) return;
    for (const std::string& hash : strings_at(line, "hashes")) {
      requirements_.hashes[required_name(requirement)].push_back(hash);
    }
    Strings& list = role == FileRole::Constraints ? requirements_.constraints : requirements_.wanted;
    append(list, {requirement});
  }

  const ReadFile& read_;
  Expansion expansion_;
  Requirements& requirements_;
  std::set<Visit> visited_;
};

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
  } else {
    pin = name + "==" + read_word(require_pylock_key(package, "version"));
    add_pylock_files(package, name, requirements);
  }

  if (const TomlValue* marker = package.find("marker")) pin += " ; " + read_line(*marker);
  requirements.pylock_pins.push_back(pin);
}

}  // namespace

void add_requirements_file(const std::string& path, const ReadFile& read, Expansion expansion,
                           Requirements& requirements) {
  RequirementsFileReader(read, expansion, requirements).add_file(path, FileRole::Requirements);
}

void add_pylock(const fs::path& file, Requirements& requirements) {
  const TomlValue document = TomlValue::read(file);
  for (const TomlValue& package : require_pylock_key(document, "packages").items()) {
    add_pylock_package(package, requirements);
  }
}

}  // namespace slipway::stack
