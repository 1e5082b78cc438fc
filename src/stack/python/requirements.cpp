// Reads requirements.txt files through pip's own parser, and collects the packages, indexes and hashes in a
// Requirements. Whatever a lock file cannot honour is refused or warned of.

#include "stack/python/requirements.hpp"

#include <nlohmann/json.hpp>

#include <compare>
#include <set>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "stack/lock/host_tools.hpp"
#include "stack/python/pip_options.hpp"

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

RequirementsLine line_from_json(const Json& json) {
  RequirementsLine line{.requirement = string_at(json, "requirement")};
  for (const Json& option : array_at(json, "options")) {
    line.options.push_back({.name = string_at(option, "name"), .value = string_at(option, "value")});
  }
  return line;
}

std::vector<Warning> warnings_for_options_of_source(const RequirementsLine& line) {
  std::vector<Warning> warnings;
  for (const PipOption& option : line.options) {
    if (option.name == "--requirement") continue;
    warnings.push_back({.message = option.name + " is ignored in a component's source",
                        .remedy = "if the option is needed, put it in a requirements file of [image]"});
  }
  return warnings;
}

// kit/host/requirements_file.py parses one file at a time, and documents the JSON object for a line.
// This class follows the includes, because only `read` knows where the files are.
class RequirementsFileReader {
 public:
  RequirementsFileReader(const ReadFile& read, FileOrigin origin, Requirements& requirements)
      : read_(read), origin_(origin), requirements_(requirements) {}

  std::vector<Warning> read(const std::string& path) && {
    add_file(path, FileRole::Requirements);
    append(requirements_.wanted, wanted_);
    append(requirements_.constraints, constraints_);
    return std::move(warnings_);
  }

 private:
  // One file may be included in both roles.
  struct Visit {
    std::string path;
    FileRole role;

    auto operator<=>(const Visit&) const = default;
  };

  void add_file(const std::string& path, FileRole role) {
    const bool is_first_visit = visited_.insert({.path = path, .role = role}).second;
    if (!is_first_visit) return;

    const Json parsed_file = parse_file(path);
    for (const Json& line : array_at(parsed_file, "lines")) {
      const SourceLocation place{.file = path,
                                 .line = static_cast<int>(integer_at(line, "number")),
                                 .text = mask_credentials(string_at(line, "written"))};
      try {
        check_line(line);
        for (const std::string& message : strings_at(line, "warnings")) warn({.message = message}, place);
        add_line(line_from_json(line), role, place);
      } catch (Error& error) {
        error.locate(place);
        throw;
      }
    }
  }

  Json parse_file(const std::string& path) const {
    const std::optional<std::string> bytes = read_(path);
    if (!bytes) {
      throw Error(Fault::Input, "there is no file " + quote(path))
          .remedy("check the path of the requirements file");
    }
    const Json request{{"text", decode_text(*bytes, path)}, {"expand", origin_ == FileOrigin::Stack}};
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

  void add_line(const RequirementsLine& line, FileRole role, const SourceLocation& place) {
    const bool is_from_stack = origin_ == FileOrigin::Stack;
    const std::vector<Warning> warnings =
        is_from_stack ? apply_pip_options(line, requirements_) : warnings_for_options_of_source(line);
    for (const Warning& warning : warnings) warn(warning, place);

    if (line.requirement.empty()) {
      add_included_files(line, place.file);
    } else if (role == FileRole::Requirements) {
      wanted_.push_back(line.requirement);
    } else {
      constraints_.push_back(line.requirement);
      if (!extras_of(line.requirement).empty()) {
        warn({.message = "the extras of a constraint are ignored",
              .remedy = "name the extras in a requirement"},
             place);
      }
    }
  }

  // As in pip, the option alone decides the role, so -r in a constraints file includes requirements.
  void add_included_files(const RequirementsLine& line, const fs::path& including_file) {
    for (const PipOption& option : line.options) {
      if (option.name != "--requirement" && option.name != "--constraint") continue;
      if (option.value.find("://") != std::string::npos) {
        throw Error(Fault::Input, option.name + " cannot be locked with a URL")
            .remedy("save the file beside the stack, and give its path");
      }
      const FileRole role = option.name == "--constraint" ? FileRole::Constraints : FileRole::Requirements;
      add_file((including_file.parent_path() / option.value).lexically_normal(), role);
    }
  }

  // A generated file may repeat an option on every line, so each message is given once for each file.
  void warn(Warning warning, const SourceLocation& place) {
    const bool is_new = messages_by_file_[place.file].insert(warning.message).second;
    if (!is_new) return;
    warning.place = place;
    warning.rule = kIgnoredRequirementRule;
    warnings_.push_back(std::move(warning));
  }

  const ReadFile& read_;
  FileOrigin origin_;
  Requirements& requirements_;
  std::set<Visit> visited_;
  // These two lists may have duplicates. Removing the duplicates line by line would take quadratic time.
  Strings wanted_;
  Strings constraints_;
  std::vector<Warning> warnings_;
  std::map<std::string, std::set<std::string>> messages_by_file_;
};

}  // namespace

std::vector<Warning> add_requirements_file(const std::string& path, const ReadFile& read, FileOrigin origin,
                                           Requirements& requirements) {
  return RequirementsFileReader(read, origin, requirements).read(path);
}

}  // namespace slipway::stack
