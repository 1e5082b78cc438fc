#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace slipway {
namespace {

// Edits needed to turn one word into the other; swapping two neighbours counts as one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string shift_letters(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& c : result) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return result;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n\v\f";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string lower(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string upper(std::string_view text) { return shift_letters(text, 'a', 'A'); }

bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> fields;
  if (text.empty()) return fields;
  for (size_t start = 0;;) {
    const size_t end = text.find(separator, start);
    fields.emplace_back(text.substr(start, end - start));
    if (end == std::string_view::npos) return fields;
    start = end + 1;
  }
}

std::string csv_field(std::string_view text) { return "\"" + replace_all(text, "\"", "\"\"") + "\""; }

std::optional<std::vector<std::string>> split_csv(std::string_view text) {
  std::vector<std::string> fields;
  do {
    std::string& field = fields.emplace_back();
    if (!text.starts_with('"')) {
      field = text.substr(0, text.find(','));
      text.remove_prefix(field.size());
    }
    for (bool first = true; consume_prefix(text, "\""); first = false) {
      const size_t end = text.find('"');
      if (end == std::string_view::npos) return std::nullopt;
      field.append(first ? "" : "\"").append(text.substr(0, end));
      text.remove_prefix(end + 1);
    }
  } while (consume_prefix(text, ","));
  if (!text.empty()) return std::nullopt;
  return fields;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const auto& item : items) {
    if (&item != items.data()) text += separator;
    text += item;
  }
  return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string python_name(std::string_view name) {
  std::string result;
  for (const char c : lower(name)) {
    const bool separator = c == '-' || c == '_' || c == '.';
    if (!separator || !result.ends_with('-')) result += separator ? '-' : c;
  }
  return result;
}

bool is_url(std::string_view text) { return text.starts_with("http://") || text.starts_with("https://"); }

std::string percent_decoded(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escape = text[i] == '%' && i + 2 < text.size();
    const auto byte = escape ? parse_number<unsigned char>(text.substr(i + 1, 2), 16) : std::nullopt;
    result += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return result;
}

Cut cut(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {std::string(text), std::nullopt};
  return {std::string(text.substr(0, at)), std::string(text.substr(at + 1))};
}

std::optional<bool> parse_bool(std::string_view text) {
  const std::string word = lower(text);
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  return std::nullopt;
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n') {
      result += "\\n";
    } else if ((byte < 0x20 && c != '\t') || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 300;
  return '"' + printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "...\"" : "\"");
}

std::string shell_quote(std::string_view text) { return "'" + replace_all(text, "'", "'\\''") + "'"; }

std::string suggest(std::string_view word, const std::vector<std::string>& choices, std::string otherwise) {
  constexpr size_t kLongest = 100;
  if (word.size() > kLongest) return otherwise;
  const std::string typed = lower(word);
  size_t best = std::string::npos;
  for (const auto& choice : choices) {
    if (choice.size() > kLongest) continue;
    const size_t distance = edit_distance(typed, lower(choice));
    // A word is more often cut short than misspelt.
    const size_t cost = lower(choice).starts_with(typed) ? distance : 3 * distance;
    if (cost < best && distance < std::min(word.size(), word.size() / 4 + 2)) {
      best = cost;
      otherwise = "did you mean " + quote(choice) + "?";
    }
  }
  return otherwise;
}

}  // namespace slipway
