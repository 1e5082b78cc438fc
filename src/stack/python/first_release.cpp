// Recomputes the digest that Slipway 0.1.0 stored in a lock file for an image's pip requirements files, so
// that such a lock is still recognised as up to date. The files are parsed just as that release parsed them.

#include "stack/python/first_release.hpp"

#include <algorithm>
#include <set>
#include <string_view>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace slipway::stack {
namespace {

// A comment starts at a "#" that begins the line, or that follows a space or a tab.
std::string_view without_comment(const std::string& line) {
  const std::string spaced_line = " " + replace_all(line, "\t", " ");
  return trim(std::string_view(line).substr(0, spaced_line.find(" #")));
}

// Removes comments and empty lines, and joins a line that ends in a backslash with the next line.
Strings logical_lines_of(const std::string& text) {
  Strings lines;
  std::string pending;
  for (const std::string& physical_line : split(text + "\n", '\n')) {
    pending += without_comment(physical_line);
    if (pending.ends_with('\\')) {
      pending.back() = ' ';
      continue;
    }
    if (!trim(pending).empty()) lines.emplace_back(trim(pending));
    pending.clear();
  }
  return lines;
}

// Rewrites "git+URL#egg=NAME&..." as "NAME @ git+URL". Returns any other line unchanged.
std::string with_egg_name_first(const std::string& line) {
  constexpr std::string_view kEggFragment = "#egg=";
  const size_t fragment_start = line.find(kEggFragment);
  if (!line.starts_with("git+") || fragment_start == std::string::npos) return line;

  const std::string name = cut(line.substr(fragment_start + kEggFragment.size()), '&').before;
  return name + " @ " + line.substr(0, fragment_start);
}

// Parses requirements files exactly as Slipway 0.1.0 did, mistakes included. Do not improve this class.
// Nothing is locked from the result. A bad line or a missing file only gives a digest that does not match.
class FirstReleaseParser {
 public:
  explicit FirstReleaseParser(Requirements& requirements) : requirements_(requirements) {}

  // `list` receives the file's requirements. It is Requirements::wanted or Requirements::constraints.
  void add_file(const fs::path& path, Strings& list) {
    const bool is_first_visit = visited_.insert(path.lexically_normal()).second;
    if (!is_first_visit || !is_file(path)) return;

    for (const std::string& line : logical_lines_of(decode_text(read_file(path), path))) {
      if (line.starts_with('-')) {
        add_option(line, path.parent_path(), list);
      } else {
        add_requirement(with_egg_name_first(line), list);
      }
    }
  }

 private:
  // Accepts "-rFILE", "-r FILE", "--requirement FILE" and "--requirement=FILE". Ignores unknown options.
  void add_option(const std::string& line, const fs::path& directory, Strings& list) {
    constexpr std::string_view kSeparators = " \t=";
    constexpr size_t kShortOptionLength = 2;

    const size_t option_end = line.starts_with("--") ? line.find_first_of(kSeparators) : kShortOptionLength;
    const size_t value_start = std::min(line.size(), line.find_first_not_of(kSeparators, option_end));
    const std::string option = line.substr(0, option_end);
    const std::string value = line.substr(value_start);

    if (option == "-r" || option == "--requirement") {
      add_file(directory / value, list);
    } else if (option == "-c" || option == "--constraint") {
      add_file(directory / value, requirements_.constraints);
    } else if (option == "-i" || option == "--index-url" || option == "--extra-index-url") {
      append(requirements_.indexes, {value});
    } else if (option == "-f" || option == "--find-links") {
      append(requirements_.find_links, {value});
    }
  }

  // The line is a requirement, perhaps followed by options such as --hash=sha256:HASH.
  void add_requirement(const std::string& line, Strings& list) {
    const size_t options_start = std::min(line.size(), line.find(" --"));
    append(list, {std::string(trim(line.substr(0, options_start)))});

    const std::string options = replace_all(line.substr(options_start), "=", " ");
    for (const std::string& word : split(options, ' ')) {
      std::string_view hash = word;
      if (consume_prefix(hash, "sha256:")) requirements_.hashes[required_name(line)].emplace_back(hash);
    }
  }

  Requirements& requirements_;
  std::set<fs::path> visited_;
};

}  // namespace

std::string first_release_digest_with_files(ResolveRequest request, const std::vector<fs::path>& files) {
  for (const fs::path& file : files) {
    FirstReleaseParser(request.requirements).add_file(file, request.requirements.wanted);
  }
  return request.first_release_digest();
}

}  // namespace slipway::stack
