#include "stack/python/requirements.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "stack/lock/host_tools.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// An "@" after the host starts a ref, and the user of an ssh address is no secret.
bool holds_password(const std::string& line) {
  return std::ranges::any_of(split(line, ' '), [](const std::string& word) {
    const Url url(word);
    return !url.scheme.empty() && !url.scheme.ends_with("ssh") && !url.credentials.empty();
  });
}

class RequirementsReader {
 public:
  enum class Role { Requirements, Constraints };

  RequirementsReader(const ReadFile& read, Expansion expansion, Requirements& to)
      : read_(read), expansion_(expansion), to_(to) {}

  void add_file(const std::string& path, Role role) {
    if (!seen_.emplace(path, role).second) return;
    const std::optional<std::string> bytes = read_(path);
    if (!bytes)
      throw Error(Fault::Input, "there is no file " + quote(path))
          .remedy("check the path of the requirements");
    const Json request{{"text", decode_text(*bytes, path)},
                       {"expand", expansion_ == Expansion::EnvironmentVariables}};
    const Json answer = ask_kit_script("host/requirements_file.py", request);
    for (const Json& line : array_at(answer, "lines")) {
      try {
        add_line(line, path, role);
      } catch (Error& error) {
        const int number = static_cast<int>(integer_at(line, "number"));
        error.locate({path, number, 0, mask_credentials(string_at(line, "written"))});
        throw;
      }
    }
  }

 private:
  void add_line(const Json& line, const fs::path& path, Role role) {
    if (holds_password(string_at(line, "expanded")))
      throw Error(Fault::Input, "a password in a URL would end up in the lock").remedy("put it in ~/.netrc");
    if (const std::string cause = string_at(line, "error"); !cause.empty()) {
      throw Error(Fault::Input, quote(string_at(line, "written")) + " cannot be locked: " + cause)
          .remedy("write NAME>=VERSION or NAME @ URL; make a local directory or a repository a component");
    }
    for (const std::string& file : strings_at(line, "requirement_files"))
      add_file((path.parent_path() / file).lexically_normal(), Role::Requirements);
    for (const std::string& file : strings_at(line, "constraint_files"))
      add_file((path.parent_path() / file).lexically_normal(), Role::Constraints);
    append(to_.indexes, strings_at(line, "indexes"));
    append(to_.find_links, strings_at(line, "find_links"));
    append(to_.uv_options, strings_at(line, "uv_options"));

    const std::string requirement = string_at(line, "requirement");
    if (requirement.empty()) return;
    for (const std::string& hash : strings_at(line, "hashes"))
      to_.hashes[required_name(requirement)].push_back(hash);
    append(role == Role::Constraints ? to_.constraints : to_.wanted, {requirement});
  }

  const ReadFile& read_;
  Expansion expansion_;
  Requirements& to_;
  std::set<std::pair<std::string, Role>> seen_;
};

// A requirement is NAME[EXTRAS], then a version or "@ URL", then "; MARKER".
struct RequirementParts {
  explicit RequirementParts(const std::string& requirement) {
    const size_t version_start = std::min(requirement.size(), requirement.find_first_of("(<>=!~@;"));
    const auto [written_name, written_extras] = cut(requirement.substr(0, version_start), '[');
    name = trim(written_name);
    extras = cut(written_extras.value_or(""), ']').before;
    version = requirement.substr(version_start);
    // A URL may hold a semicolon, so a blank comes before its marker.
    const size_t marker_start = version.find(version.starts_with('@') ? " ;" : ";");
    if (marker_start == std::string::npos) return;
    marker = version.substr(marker_start);
    version.erase(marker_start);
  }

  std::string name;
  std::string extras;
  std::string version;
  std::string marker;  // with its semicolon
};

const TomlValue& needed_member(const TomlValue& table, const char* key) {
  if (const TomlValue* value = table.find(key)) return *value;
  throw table.error(std::string("this entry has no ") + key)
      .remedy("a package on this machine is better as a component");
}

std::string url_with_hash(const TomlValue& file) {
  return read_url(needed_member(file, "url")) +
         "#sha256=" + needed_member(needed_member(file, "hashes"), "sha256").text();
}

}  // namespace

std::string without_version(const std::string& requirement) {
  const RequirementParts parts(requirement);
  if (parts.extras.empty()) return parts.name + parts.marker;
  return parts.name + "[" + parts.extras + "]" + parts.marker;
}

std::string without_extras(const std::string& requirement) {
  const RequirementParts parts(requirement);
  return parts.name + parts.version + parts.marker;
}

Words extras_of(const std::string& requirement) {
  Words extras;
  for (const std::string& extra : split(RequirementParts(requirement).extras, ','))
    extras.push_back(python_name(trim(extra)));
  return extras;
}

void add_requirements_file(const std::string& path, const ReadFile& read, Expansion expansion,
                           Requirements& to) {
  RequirementsReader(read, expansion, to).add_file(path, RequirementsReader::Role::Requirements);
}

void add_pylock(const fs::path& file, Requirements& to) {
  const TomlValue top = TomlValue::read(file);
  for (const TomlValue& package : needed_member(top, "packages").items()) {
    std::string line = read_distribution(needed_member(package, "name"));
    if (const auto* vcs = package.find("vcs")) {
      line += " @ git+" + read_word(needed_member(*vcs, "url")) + "@" +
              read_word(needed_member(*vcs, "commit-id"));
      if (const auto* directory = vcs->find("subdirectory")) line += "#subdirectory=" + read_word(*directory);
    } else if (const auto* archive = package.find("archive")) {
      line += " @ " + url_with_hash(*archive);
    } else {
      line += "==" + read_word(needed_member(package, "version"));
      std::vector<const TomlValue*> files;
      if (const auto* wheels = package.find("wheels")) files = items_of(*wheels);
      if (const auto* sdist = package.find("sdist")) files.push_back(sdist);
      for (const TomlValue* one : files) {
        to.file_urls.push_back(url_with_hash(*one));
        to.hashes[required_name(line)].push_back(
            to.file_urls.back().substr(to.file_urls.back().rfind('=') + 1));
      }
    }
    if (const auto* marker = package.find("marker")) line += " ; " + read_line(*marker);
    to.fixed.push_back(line);
  }
}

}  // namespace slipway::stack
