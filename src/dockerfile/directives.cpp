// Parses and validates the comments "# syntax=", "# escape=" and "# check=" at the top of a Dockerfile.

#include "dockerfile/directives.hpp"

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

struct Directive {
  std::string name;  // in lower case
  std::string value;
};

// Returns nullopt unless `line` is "# NAME=VALUE" with a known name and a value that is not empty.
std::optional<Directive> parse_directive_line(std::string_view line) {
  line = skip_blanks(line);
  if (!consume_prefix(line, "#")) return std::nullopt;

  const auto [raw_name, raw_value] = cut(line, '=');
  if (!raw_value || trim(*raw_value).empty()) return std::nullopt;

  const std::string name = lower(trim(raw_name));
  if (name != "syntax" && name != "escape" && name != "check") return std::nullopt;
  return Directive{.name = name, .value = std::string(trim(*raw_value))};
}

char parse_escape_directive(std::string_view value) {
  if (value != "\\" && value != "`") {
    throw Error(Fault::Input, "the escape directive cannot be " + quote(value)).remedy("use \\ or `");
  }
  return value.front();
}

void apply_directive(const Directive& directive, Dockerfile& file) {
  std::string_view value = directive.value;
  if (directive.name == "syntax") {
    const std::string_view image = take_until(value, " \t");
    require_supported_syntax(image);
    file.syntax = image;
  } else if (directive.name == "check") {
    const std::string_view without_comment = value.substr(0, value.find(" #"));
    file.check_directive = parse_check_directive(without_comment);
  } else {
    file.escape = parse_escape_directive(value);
  }
}

std::vector<std::string> parse_rule_names(std::string_view list) {
  std::vector<std::string> names;
  for (const std::string& name : split(list, ',')) names.emplace_back(trim(name));
  return names;
}

struct TaggedName {
  std::string_view name;
  std::string_view tag;
};

// Splits "NAME[:TAG][@DIGEST]". A colon before the last slash starts the port of a registry, and not a tag.
TaggedName split_tag(std::string_view image) {
  const std::string_view without_digest = take_until(image, "@");
  const size_t separator = without_digest.find_last_of(":/");
  const bool has_tag = separator != std::string_view::npos && without_digest[separator] == ':';
  if (!has_tag) return {.name = without_digest, .tag = "latest"};
  return {.name = without_digest.substr(0, separator), .tag = without_digest.substr(separator + 1)};
}

// Accepts docker/dockerfile and docker/dockerfile-upstream on any registry.
bool is_standard_frontend(std::string_view name) {
  constexpr std::string_view kUpstreamSuffix = "-upstream";
  if (name.ends_with(kUpstreamSuffix)) name.remove_suffix(kUpstreamSuffix.size());
  if (name == "docker/dockerfile") return true;

  const std::string_view first_component = name.substr(0, name.find('/'));
  const bool has_registry =
      first_component == "localhost" || first_component.find_first_of(".:") != std::string_view::npos;
  return has_registry && name.ends_with("/docker/dockerfile");
}

// Accepts tags such as "1", "1.7-labs" and "latest".
bool is_supported_frontend_tag(std::string_view tag) {
  const std::string_view series = take_until(tag, ".-");
  return series == "1" || series == "latest" || series == "labs" || series == "experimental" ||
         series == "master";
}

}  // namespace

void read_directives(std::string_view text, Dockerfile& file) {
  int line_number = 0;
  const bool has_shebang = text.starts_with("#!");
  if (has_shebang) {
    take_line(text);
    ++line_number;
  }

  std::set<std::string> seen_names;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    ++line_number;
    const std::optional<Directive> directive = parse_directive_line(line);
    if (!directive) return;

    // After a shebang line, BuildKit honours only the syntax and check directives.
    if (has_shebang && directive->name == "escape") continue;

    try {
      const bool is_repeated = !seen_names.insert(directive->name).second;
      if (is_repeated) {
        throw Error(Fault::Input, "the " + directive->name + " directive is given twice")
            .remedy("remove one of the two lines");
      }
      apply_directive(*directive, file);
    } catch (Error& error) {
      error.locate(place_at(file.file_name, line_number, line));
      throw;
    }
  }
}

CheckDirective parse_check_directive(std::string_view value) {
  CheckDirective directive;
  for (const std::string& option : split(value, ';')) {
    if (trim(option).empty()) continue;
    const auto [raw_key, option_value] = cut(option, '=');
    const std::string_view key = trim(raw_key);
    const std::optional<bool> boolean = parse_bool(trim(option_value.value_or("")));

    if (key == "skip" && option_value) {
      directive.skipped_rules = parse_rule_names(*option_value);
    } else if (key == "error" && boolean.has_value()) {
      directive.warnings_are_errors = *boolean;
    } else if (key == "experimental" && option_value) {
      // Slipway has none of BuildKit's experimental rules, so the option has no effect.
    } else {
      throw Error(Fault::Input, "the check directive cannot take " + quote(trim(option)))
          .remedy("its options are skip=RULES, experimental=RULES and error=true, joined by \";\"");
    }
  }
  return directive;
}

void require_supported_syntax(std::string_view image) {
  const TaggedName frontend = split_tag(image);
  if (is_standard_frontend(frontend.name) && is_supported_frontend_tag(frontend.tag)) return;
  throw Error(Fault::Input, "the syntax " + quote(image) + " is a front end that Slipway does not support")
      .remedy(
          "Slipway reads docker/dockerfile:1, labs included; "
          "remove the directive if the file needs no other features");
}

}  // namespace slipway::dockerfile
