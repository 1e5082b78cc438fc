// Formats errors, warnings and the findings of checks as a compiler does: the location and the message,
// the source line with a caret, and a hint. Control characters are escaped, and secrets in the source
// line are hidden.

#include "cli/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <string_view>
#include <vector>

#include "audit/secrets.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "base/url_masking.hpp"

namespace slipway::cli {
namespace {

// A long source line is cut to a window of this many bytes around the column.
// A wider window gives more context, but wraps on the terminal and so separates the caret from its column.
constexpr size_t kExcerptSize = 200;

std::string terminal_safe(std::string_view text) { return clean_text(printable(text)); }

// Indents every line after the first, so that untrusted text cannot imitate a separate diagnostic.
std::string with_hanging_indent(std::string_view text) {
  std::vector<std::string> lines = split(trim(text), '\n');
  for (std::string& line : lines) line = terminal_safe(line);
  return join(lines, "\n    ") + "\n";
}

// "FILE:LINE:COLUMN", without the parts that are unknown.
std::string format_place(const std::optional<SourceLocation>& place) {
  if (!place || place->file.empty()) return "slipway";

  std::string text = terminal_safe(place->file);
  if (place->line > 0) {
    text += fmt::format(":{}", place->line);
    if (place->column > 0) text += fmt::format(":{}", place->column);
  }
  return text;
}

// The largest offset up to `offset` that is within `text`, and is not in the middle of a UTF-8 character.
size_t character_boundary(std::string_view text, size_t offset) {
  if (offset >= text.size()) return text.size();
  return offset - incomplete_character_size(text.substr(0, offset));
}

// Tabs become spaces, so that the width of the text is known and the caret can be aligned.
std::string displayable_source(std::string_view text) {
  return replace_all(terminal_safe(text), "\t", "    ");
}

// The source line with its number, and below it a caret if the column is known. May be empty.
std::string source_excerpt(const SourceLocation& place) {
  const std::string masked_text = mask_credentials(place.text, Masking::PasswordOnly);
  const bool has_secret = !audit::describe_credential_in_text(masked_text).empty();
  if (has_secret) return "";

  std::string_view line = masked_text;
  while (line.ends_with('\n') || line.ends_with('\r')) line.remove_suffix(1);
  if (place.line <= 0 || line.empty()) return "";

  // These three offsets are in bytes of `line`.
  const bool has_column = place.column > 0;
  const size_t caret = has_column ? character_boundary(line, place.column - 1) : 0;
  const size_t window_start = character_boundary(line, caret - std::min(caret, kExcerptSize / 2));
  const size_t window_end = character_boundary(line, window_start + kExcerptSize);

  std::string before_caret = displayable_source(line.substr(window_start, caret - window_start));
  std::string from_caret = displayable_source(line.substr(caret, window_end - caret));
  if (window_start > 0) before_caret.insert(0, "...");
  if (window_end < line.size()) from_caret += "...";

  const std::string line_number = fmt::format("{:5}", place.line);
  std::string excerpt = line_number + " | " + before_caret + from_caret + "\n";
  if (has_column) {
    const std::string margin(line_number.size(), ' ');
    const std::string indent(display_width(before_caret), ' ');
    excerpt += margin + " | " + indent + "^\n";
  }
  return excerpt;
}

std::string assemble_diagnostic(Severity severity, std::string_view message,
                                const std::optional<SourceLocation>& place, const std::string& remedy) {
  std::string text =
      fmt::format("{}: {}: {}", format_place(place), name_of(severity), with_hanging_indent(message));
  if (place) text += source_excerpt(*place);
  if (!remedy.empty()) text += "  hint: " + with_hanging_indent(remedy);
  return text;
}

}  // namespace

std::string format_diagnostic(const Error& error) {
  return assemble_diagnostic(Severity::Error, error.what(), error.place(), error.remedy());
}

std::string format_diagnostic(const Warning& warning) {
  std::string message = warning.message;
  if (!warning.rule.empty()) message += " [" + warning.rule + "]";

  const Severity severity = warning.is_error ? Severity::Error : Severity::Warning;
  return assemble_diagnostic(severity, message, warning.place, warning.remedy);
}

std::string format_diagnostic(const Finding& finding) {
  // An audit's finding has a path in the image. The path "/" stands for the whole image, and is not shown.
  std::optional<SourceLocation> place = finding.place;
  if (finding.path.size() > 1) place = SourceLocation{.file = finding.path};

  const std::string message = finding.message + " [" + finding.rule + "]";
  return assemble_diagnostic(finding.severity, message, place, finding.remedy);
}

void print_warning(const Warning& warning) { fmt::print(stderr, "{}", format_diagnostic(warning)); }

}  // namespace slipway::cli
