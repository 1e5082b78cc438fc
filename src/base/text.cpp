// Byte-oriented string helpers: trimming, splitting, CSV fields, quoting for messages and for shells, and
// "did you mean" suggestions for misspelt words.

#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace slipway {
namespace {

// The number of insertions, deletions, substitutions and swaps of adjacent characters that turn `a` into `b`.
// This is the usual dynamic programme, in which row i holds the distances from the first i characters of `a`
// to each prefix of `b`. Only the last three rows are kept.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> two_rows_up(b.size() + 1);
  std::vector<size_t> previous_row(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);

  for (size_t i = 1; i <= a.size(); ++i) {
    two_rows_up.swap(previous_row);
    previous_row.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t by_deletion = previous_row[j] + 1;
      const size_t by_insertion = row[j - 1] + 1;
      const size_t by_substitution = previous_row[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({by_deletion, by_insertion, by_substitution});

      const bool is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (is_swap) row[j] = std::min(row[j], two_rows_up[j - 2] + 1);
    }
  }
  return row.back();
}

// Removes one CSV field from the start of `text`. Returns nullopt if its closing quote is missing.
std::optional<std::string> take_csv_field(std::string_view& text) {
  std::string field;
  if (!consume_prefix(text, "\"")) {
    field = text.substr(0, text.find(','));
    text.remove_prefix(field.size());
    return field;
  }

  while (true) {
    const size_t next_quote = text.find('"');
    if (next_quote == std::string_view::npos) return std::nullopt;
    field += text.substr(0, next_quote);
    text.remove_prefix(next_quote + 1);

    const bool is_doubled_quote = consume_prefix(text, "\"");
    if (!is_doubled_quote) return field;
    field += '"';
  }
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";
  const size_t first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos) return {};
  const size_t last = text.find_last_not_of(kWhiteSpace);
  return text.substr(first, last - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> fields;
  if (text.empty()) return fields;

  while (true) {
    const size_t field_end = text.find(separator);
    fields.emplace_back(text.substr(0, field_end));
    if (field_end == std::string_view::npos) return fields;
    text.remove_prefix(field_end + 1);
  }
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += separator;
    text += items[i];
  }
  return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  if (from.empty()) return std::string(text);

  std::string result;
  while (true) {
    const size_t match = text.find(from);
    result += text.substr(0, match);
    if (match == std::string_view::npos) return result;
    result += to;
    text.remove_prefix(match + from.size());
  }
}

Cut cut(std::string_view text, char separator) {
  const size_t position = text.find(separator);
  if (position == std::string_view::npos) return {.before = std::string(text)};
  return {.before = std::string(text.substr(0, position)), .after = std::string(text.substr(position + 1))};
}

std::optional<std::vector<std::string>> split_csv(std::string_view text) {
  std::vector<std::string> fields;
  do {
    std::optional<std::string> field = take_csv_field(text);
    if (!field) return std::nullopt;
    fields.push_back(std::move(*field));
  } while (consume_prefix(text, ","));

  // Text remains only if something other than a comma follows a closing quote.
  if (!text.empty()) return std::nullopt;
  return fields;
}

std::string csv_field(std::string_view text) { return "\"" + replace_all(text, "\"", "\"\"") + "\""; }

std::string normalize_python_name(std::string_view name) {
  std::string result;
  for (const char c : lower(name)) {
    const bool is_separator = c == '-' || c == '_' || c == '.';
    if (!is_separator) {
      result += c;
    } else if (!result.ends_with('-')) {
      result += '-';
    }
  }
  return result;
}

bool is_url(std::string_view text) { return text.starts_with("http://") || text.starts_with("https://"); }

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
    const bool is_control = byte < 0x20 || byte == 0x7f;
    if (c == '\n') {
      result += "\\n";
    } else if (is_control && c != '\t') {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  // Long enough for a typical path or URL, and short enough to keep a message readable.
  constexpr size_t kMaxQuotedBytes = 300;
  std::string shown = printable(text.substr(0, kMaxQuotedBytes));
  if (text.size() > kMaxQuotedBytes) shown += "...";
  return '"' + shown + '"';
}

// Single quotes protect everything except a single quote, which is written as '\''.
std::string shell_quote(std::string_view text) { return "'" + replace_all(text, "'", "'\\''") + "'"; }

std::string suggest(std::string_view word, const std::vector<std::string>& choices, std::string fallback) {
  // The edit distance takes quadratic time, so very long words are not compared.
  constexpr size_t kMaxWordSize = 100;
  // People abbreviate a word more often than they misspell it, so the edit distance is multiplied by this
  // factor for a choice that does not start with the word.
  constexpr size_t kMisspellingPenalty = 3;
  if (word.size() > kMaxWordSize) return fallback;

  // Allow one edit, and another for every four characters, but never a replacement of the whole word.
  const size_t distance_limit = std::min(word.size(), word.size() / 4 + 2);
  const std::string lower_word = lower(word);
  const std::string* best_choice = nullptr;
  size_t best_cost = 0;
  for (const std::string& choice : choices) {
    if (choice.size() > kMaxWordSize) continue;
    const std::string lower_choice = lower(choice);
    const size_t distance = edit_distance(lower_word, lower_choice);
    if (distance >= distance_limit) continue;

    const size_t cost = lower_choice.starts_with(lower_word) ? distance : kMisspellingPenalty * distance;
    if (best_choice == nullptr || cost < best_cost) {
      best_choice = &choice;
      best_cost = cost;
    }
  }

  if (best_choice == nullptr) return fallback;
  return "did you mean " + quote(*best_choice) + "?";
}

}  // namespace slipway
