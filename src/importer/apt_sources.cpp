#include "importer/apt_sources.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::importer {
namespace {

std::vector<std::string> words_of(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c == '\t' || c == '\r'; }, ' ');
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

bool has(const std::vector<std::string>& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

// deb [option=value ...] URL SUITE COMPONENT...
std::optional<AptSource> parse_line(const std::string& line) {
  std::string text = cut(line, '#').before;
  AptSource source;
  const std::vector<std::string> opening = words_of(text);
  if (opening.size() < 2 || opening[0] != "deb") return std::nullopt;
  if (opening[1].starts_with('[')) {
    const Cut options = cut(*cut(text, '[').after, ']');
    for (const auto& option : words_of(options.before)) {
      if (option.starts_with("signed-by=")) source.signed_by = *cut(option, '=').after;
    }
    text = "deb " + options.after.value_or("");
  }
  const std::vector<std::string> words = words_of(text);
  if (words.size() < 3) return std::nullopt;
  source.url = words[1];
  source.suite = words[2];
  source.components.assign(words.begin() + 3, words.end());
  return source;
}

void add_paragraph(std::map<std::string, std::string> fields, std::vector<AptSource>& sources) {
  const std::string enabled = lower(trim(fields["enabled"]));
  if (enabled == "no" || enabled == "false" || !has(words_of(fields["types"]), "deb")) return;
  for (const auto& url : words_of(fields["uris"])) {
    for (const auto& suite : words_of(fields["suites"])) {
      sources.push_back({url, suite, words_of(fields["components"]), std::string(trim(fields["signed-by"]))});
    }
  }
}

std::string first_mirror(const std::string& url) {
  std::string_view path = url;
  if (!consume_prefix(path, "mirror+file:") || !is_file(path)) return url;
  for (const auto& line : split(read_file(path), '\n')) {
    const std::vector<std::string> words = words_of(line);
    if (!words.empty() && words[0].starts_with("http")) return words[0];
  }
  return url;
}

bool has_debian_key(const AptSource& source) {
  return source.signed_by.find("debian-archive-") != std::string::npos;
}

bool may_be_debian(const AptSource& source) {
  const Url url(source.url);
  return (url.scheme == "http" || url.scheme == "https") && has(source.components, "main") &&
         !has(source.components, "universe") && lower(url.path).find("/ubuntu") == std::string::npos &&
         (source.signed_by.empty() || has_debian_key(source));
}

bool is_release(const AptSource& source) { return source.suite.find_first_of("-/") == std::string::npos; }
bool is_security(const AptSource& source) { return source.suite.ends_with("-security"); }

bool has_updates(const AptSource& release, const std::vector<AptSource>& sources) {
  return std::ranges::any_of(sources, [&](const AptSource& source) {
    return source.suite == release.suite + "-updates" &&
           with_final_slash(source.url) == with_final_slash(release.url);
  });
}

// The likeliest source of its kind; among equals, the first.
const AptSource* best(const std::vector<AptSource>& sources, bool (*is_wanted)(const AptSource&)) {
  const AptSource* found = nullptr;
  int highest = -1;
  for (const auto& source : sources) {
    if (!may_be_debian(source) || !is_wanted(source)) continue;
    const std::string path = with_final_slash(Url(source.url).path);
    const bool usual_path = path.ends_with("/debian/") || path.ends_with("/debian-security/");
    const int score =
        (has_debian_key(source) ? 4 : 0) + (has_updates(source, sources) ? 2 : 0) + (usual_path ? 1 : 0);
    if (score <= highest) continue;
    highest = score;
    found = &source;
  }
  return found;
}

}  // namespace

std::vector<AptSource> parse_one_line_sources(std::string_view text) {
  std::vector<AptSource> sources;
  for (const auto& line : split(text, '\n')) {
    if (auto source = parse_line(line)) sources.push_back(std::move(*source));
  }
  return sources;
}

std::vector<AptSource> parse_deb822_sources(std::string_view text) {
  std::vector<AptSource> sources;
  std::map<std::string, std::string> fields;
  std::string name;
  for (const auto& line : split(text, '\n')) {
    if (line.starts_with('#')) continue;
    if (trim(line).empty()) {
      add_paragraph(std::exchange(fields, {}), sources);
    } else if (line.starts_with(' ') || line.starts_with('\t')) {
      fields[name] += line;
    } else {
      const Cut field = cut(line, ':');
      name = lower(field.before);
      fields[name] = field.after.value_or("");
    }
  }
  add_paragraph(fields, sources);
  return sources;
}

std::vector<AptSource> read_sources(const fs::path& file) {
  const std::string text = read_file(file);
  auto sources = file.extension() == ".sources" ? parse_deb822_sources(text) : parse_one_line_sources(text);
  for (auto& source : sources) source.url = first_mirror(source.url);
  return sources;
}

std::vector<AptSource> read_sources_directory(const fs::path& directory) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(directory / "sources.list.d", ignored)) {
    if (entry.path().extension() == ".list" || entry.path().extension() == ".sources") files.push_back(entry);
  }
  std::ranges::sort(files);
  files.insert(files.begin(), directory / "sources.list");
  std::vector<AptSource> sources;
  for (const auto& file : files) {
    if (is_file(file)) std::ranges::move(read_sources(file), std::back_inserter(sources));
  }
  return sources;
}

std::optional<DebianArchive> find_debian_archive(const std::vector<AptSource>& sources) {
  const AptSource* release = best(sources, is_release);
  if (release == nullptr) return std::nullopt;
  const AptSource* security = best(sources, is_security);
  return DebianArchive{release->url, has_updates(*release, sources),
                       security == nullptr ? "" : security->url};
}

}  // namespace slipway::importer
