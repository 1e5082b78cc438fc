#include "dockerfile/directives.hpp"

#include <set>

#include "base/text.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

std::vector<std::string> rule_names(std::string_view list) {
  std::vector<std::string> names;
  for (const std::string& name : split(list, ',')) names.emplace_back(trim(name));
  return names;
}

void apply(const std::string& name, std::string_view value, Dockerfile& file) {
  const std::string_view first_word = value.substr(0, value.find_first_of(" \t"));
  if (name == "syntax") {
    require_known_syntax(first_word);
    file.syntax = first_word;
  } else if (name == "check") {
    file.checks = read_checks(value.substr(0, value.find(" #")));
  } else if (value == "\\" || value == "`") {
    file.escape = value.front();
  } else {
    throw Error(Fault::Input, "the escape directive cannot be " + quote(value)).remedy("use \\ or `");
  }
}

bool is_known_version(std::string_view tag) {
  const std::string_view series = tag.substr(0, tag.find_first_of(".-"));
  return series == "1" || series == "latest" || series == "labs" || series == "experimental" ||
         series == "master";
}

}  // namespace

Checks read_checks(std::string_view value) {
  Checks checks;
  for (const std::string& option : split(value, ';')) {
    if (trim(option).empty()) continue;
    const auto [before, after] = cut(option, '=');
    const std::string_view key = trim(before);
    const std::optional<bool> truth = after ? parse_bool(trim(*after)) : std::nullopt;
    if (key == "skip" && after) {
      checks.skip = rule_names(*after);
    } else if (key == "experimental" && after) {
      continue;  // BuildKit's experimental rules are none of ours
    } else if (key == "error" && truth) {
      checks.warnings_are_errors = *truth;
    } else {
      throw Error(Fault::Input, "the check directive cannot take " + quote(trim(option)))
          .remedy("its options are skip=RULES, experimental=RULES and error=true, joined by \";\"");
    }
  }
  return checks;
}

void require_known_syntax(std::string_view image) {
  std::string_view name = image.substr(0, image.find('@'));
  std::string_view tag = "latest";
  if (const size_t at = name.find_last_of(":/"); at != std::string_view::npos && name[at] == ':') {
    tag = name.substr(at + 1);
    name = name.substr(0, at);
  }
  if (name.ends_with("-upstream")) name.remove_suffix(std::string_view("-upstream").size());
  const std::string_view host = name.substr(0, name.find('/'));
  const bool on_a_registry = host == "localhost" || host.find_first_of(".:") != std::string_view::npos;
  const bool standard =
      name == "docker/dockerfile" || (on_a_registry && name.ends_with("/docker/dockerfile"));
  if (!standard || !is_known_version(tag)) {
    throw Error(Fault::Input, "the syntax " + quote(image) + " is a front end that Slipway does not support")
        .remedy(
            "Slipway reads docker/dockerfile:1, labs included; remove the directive if the file needs no "
            "more");
  }
}

void read_directives(std::string_view text, Dockerfile& file) {
  const bool has_shebang = text.starts_with("#!");
  if (has_shebang) take_line(text);
  std::set<std::string> seen;
  for (int number = has_shebang ? 2 : 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    std::string_view comment = skip_blanks(line);
    if (!consume_prefix(comment, "#")) return;
    const auto [before, value] = cut(comment, '=');
    const std::string name = lower(trim(before));
    if (!value || trim(*value).empty() || (name != "syntax" && name != "escape" && name != "check")) return;
    if (name == "escape" && has_shebang) continue;  // BuildKit looks past a shebang only for the other two
    try {
      if (!seen.insert(name).second) {
        throw Error(Fault::Input, "the " + name + " directive is given twice").remedy("keep one of them");
      }
      apply(name, trim(*value), file);
    } catch (Error& error) {
      error.locate(place_at(file.file_name, number, line));
      throw;
    }
  }
}

}  // namespace slipway::dockerfile
