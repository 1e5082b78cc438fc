#include "cli/messages.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/secrets.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "base/url_masking.hpp"
#include "cli/progress/log_tail.hpp"

namespace slipway::cli {
namespace {

// Of a long line, this many bytes are shown on either side of the column.
constexpr size_t kReach = 100;

std::string safe(std::string_view text) { return clean_text(printable(text)); }

// Later lines are indented, so that none can pass for a message of its own.
std::string paragraph(std::string_view text) {
  std::vector<std::string> lines = split(trim(text), '\n');
  for (auto& line : lines) line = safe(line);
  return join(lines, "\n    ") + "\n";
}

std::string location(const std::optional<Place>& place) {
  if (!place || place->file.empty()) return "slipway";
  std::string text = safe(place->file);
  if (place->line > 0) text += fmt::format(":{}", place->line);
  if (place->line > 0 && place->column > 0) text += fmt::format(":{}", place->column);
  return text;
}

// The nearest place at or before `offset` that lies between two characters.
size_t boundary(std::string_view text, size_t offset) {
  if (offset >= text.size()) return text.size();
  return offset - incomplete_character_size(text.substr(0, offset));
}

std::string excerpt(const Place& place) {
  const std::string whole = mask_credentials(place.text, Masking::PasswordOnly);
  const std::string_view line = std::string_view(whole).substr(0, whole.find_last_not_of("\r\n") + 1);
  if (place.line <= 0 || line.empty()) return "";
  const size_t column = boundary(line, place.column > 0 ? place.column - 1 : 0);
  const size_t first = boundary(line, column - std::min(column, kReach));
  const size_t last = boundary(line, first + 2 * kReach);
  const auto shown = [&](size_t from, size_t to) {
    return replace_all(safe(line.substr(from, to - from)), "\t", "    ");
  };
  const std::string before = (first > 0 ? "..." : "") + shown(first, column);
  const std::string number = fmt::format("{:5}", place.line);
  std::string text =
      fmt::format("{} | {}{}{}\n", number, before, shown(column, last), last < line.size() ? "..." : "");
  if (place.column <= 0) return text;
  return text + std::string(number.size(), ' ') + " | " + std::string(display_width(before), ' ') + "^\n";
}

std::string message(std::string_view severity, std::string_view cause, const std::optional<Place>& place,
                    const std::string& remedy) {
  std::string text = fmt::format("{}: {}: {}", location(place), severity, paragraph(cause));
  if (place && audit::secret_in_text(mask_credentials(place->text, Masking::PasswordOnly)).empty()) {
    text += excerpt(*place);
  }
  if (!remedy.empty()) text += "  hint: " + paragraph(remedy);
  return text;
}

}  // namespace

std::string render(const Error& error) {
  return message("error", error.what(), error.place(), error.remedy());
}

std::string render(const Warning& warning) {
  return message(warning.is_error ? "error" : "warning",
                 warning.message + (warning.rule.empty() ? "" : " [" + warning.rule + "]"), warning.place,
                 warning.remedy);
}

std::string render(const Finding& finding) {
  return message(name_of(finding.severity), finding.message + " [" + finding.rule + "]",
                 finding.path.size() > 1 ? Place{.file = finding.path} : finding.place, finding.remedy);
}

}  // namespace slipway::cli
