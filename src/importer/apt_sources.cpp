// Parses apt's lists of package sources, which come in two formats.
//
// The one-line format has one entry on each line:
//
//   deb [arch=amd64 signed-by=KEYRING] URL SUITE COMPONENT...
//
// The deb822 format has paragraphs of fields, like the headers of an email. Blank lines separate the
// paragraphs, and an indented line continues a field. A paragraph gives one source for each combination of
// its URLs and suites.
//
//   Types: deb
//   URIs: URL...
//   Suites: SUITE...
//   Components: COMPONENT...
//   Signed-By: KEYRING

#include "importer/apt_sources.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::importer {
namespace {

// The fields of a deb822 paragraph, by their names in lower case.
using Paragraph = std::map<std::string, std::string>;

std::vector<std::string> split_words(std::string text) {
  std::ranges::replace(text, '\t', ' ');
  std::ranges::replace(text, '\r', ' ');
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

// The value of signed-by in the options of a one-line entry, or an empty string.
std::string signed_by_option(const std::string& options) {
  std::string keyring;
  for (const std::string& option : split_words(options)) {
    const auto [name, value] = cut(option, '=');
    if (name == "signed-by" && value) keyring = *value;
  }
  return keyring;
}

std::optional<AptSource> parse_one_line_entry(const std::string& line) {
  const std::string entry = cut(line, '#').before;
  std::vector<std::string> words = split_words(entry);
  if (words.size() < 2 || words.front() != "deb") return std::nullopt;
  words.erase(words.begin());

  // The options may contain spaces, so they end at the closing bracket and not at the end of a word.
  std::string signed_by;
  const bool has_options = words.front().starts_with('[');
  if (has_options) {
    const auto [options, after_options] = cut(*cut(entry, '[').after, ']');
    signed_by = signed_by_option(options);
    words = split_words(after_options.value_or(""));
  }

  if (words.size() < 2) return std::nullopt;
  return AptSource{.url = words[0],
                   .suite = words[1],
                   .components = {words.begin() + 2, words.end()},
                   .signed_by = signed_by};
}

// Appends the sources that `paragraph` stands for. The paragraph may be empty.
void append_paragraph_sources(Paragraph paragraph, std::vector<AptSource>& sources) {
  const std::string enabled = lower(trim(paragraph["enabled"]));
  if (enabled == "no" || enabled == "false") return;

  const bool has_binary_packages = std::ranges::count(split_words(paragraph["types"]), "deb") > 0;
  if (!has_binary_packages) return;

  for (const std::string& url : split_words(paragraph["uris"])) {
    for (const std::string& suite : split_words(paragraph["suites"])) {
      sources.push_back({.url = url,
                         .suite = suite,
                         .components = split_words(paragraph["components"]),
                         .signed_by = std::string(trim(paragraph["signed-by"]))});
    }
  }
}

// If `url` names a local list of mirrors, returns the first HTTP mirror. Otherwise returns `url` unchanged.
// Each line of the list has a URL, and then optional attributes.
std::string resolve_mirror_list(const std::string& url) {
  std::string_view path = url;
  if (!consume_prefix(path, "mirror+file:") || !is_file(path)) return url;

  for (const std::string& line : split(read_file(path), '\n')) {
    const std::vector<std::string> words = split_words(line);
    if (!words.empty() && words.front().starts_with("http")) return words.front();
  }
  return url;
}

}  // namespace

std::vector<AptSource> parse_one_line_sources(std::string_view text) {
  std::vector<AptSource> sources;
  for (const std::string& line : split(text, '\n')) {
    std::optional<AptSource> source = parse_one_line_entry(line);
    if (source) sources.push_back(std::move(*source));
  }
  return sources;
}

std::vector<AptSource> parse_deb822_sources(std::string_view text) {
  std::vector<AptSource> sources;
  Paragraph paragraph;
  std::string field_name;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with('#')) continue;

    const bool is_indented = line.starts_with(' ') || line.starts_with('\t');
    if (trim(line).empty()) {
      append_paragraph_sources(paragraph, sources);
      paragraph.clear();
    } else if (is_indented) {
      paragraph[field_name] += line;
    } else {
      const auto [name, value] = cut(line, ':');
      field_name = lower(name);
      paragraph[field_name] = value.value_or("");
    }
  }
  append_paragraph_sources(paragraph, sources);
  return sources;
}

std::vector<AptSource> read_sources(const fs::path& file) {
  const std::string text = read_file(file);
  const bool is_deb822 = file.extension() == ".sources";
  std::vector<AptSource> sources = is_deb822 ? parse_deb822_sources(text) : parse_one_line_sources(text);
  for (AptSource& source : sources) source.url = resolve_mirror_list(source.url);
  return sources;
}

std::vector<AptSource> read_sources_directory(const fs::path& directory) {
  std::vector<fs::path> files;
  std::error_code ignored;  // sources.list.d need not exist
  for (const fs::directory_entry& entry : fs::directory_iterator(directory / "sources.list.d", ignored)) {
    const fs::path extension = entry.path().extension();
    if (extension == ".list" || extension == ".sources") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  files.insert(files.begin(), directory / "sources.list");

  std::vector<AptSource> sources;
  for (const fs::path& file : files) {
    if (is_file(file)) std::ranges::move(read_sources(file), std::back_inserter(sources));
  }
  return sources;
}

}  // namespace slipway::importer
