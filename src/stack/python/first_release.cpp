#include "stack/python/first_release.hpp"

#include "base/files.hpp"
#include "base/text_file.hpp"

namespace slipway::stack {
namespace {

// Reads files as that release did, faults included. Nothing is locked from this: a bad line only changes the
// digest.
class FirstReleaseReader {
 public:
  explicit FirstReleaseReader(Requirements& to) : to_(to) {}

  void add_file(const fs::path& path, Words& list) {
    if (!seen_.insert(path.lexically_normal()).second || !is_file(path)) return;
    std::string line;
    for (const std::string& part : split(decode_text(read_file(path), path) + "\n", '\n')) {
      const size_t comment = (" " + replace_all(part, "\t", " ")).find(" #");
      line += trim(part.substr(0, comment));
      if (line.ends_with('\\')) {
        line.back() = ' ';
        continue;
      }
      const std::string whole(trim(std::exchange(line, "")));
      if (whole.starts_with('-')) {
        add_option(whole, path.parent_path(), list);
      } else if (!whole.empty()) {
        add_requirement(whole, list);
      }
    }
  }

 private:
  void add_option(const std::string& line, const fs::path& directory, Words& list) {
    const size_t end = std::min(line.size(), line.starts_with("--") ? line.find_first_of(" \t=") : 2);
    const std::string option = line.substr(0, end);
    const std::string value = line.substr(std::min(line.size(), line.find_first_not_of(" \t=", end)));
    if (option == "-r" || option == "--requirement") add_file(directory / value, list);
    if (option == "-c" || option == "--constraint") add_file(directory / value, to_.constraints);
    if (option == "-i" || option == "--index-url" || option == "--extra-index-url")
      append(to_.indexes, {value});
    if (option == "-f" || option == "--find-links") append(to_.find_links, {value});
  }

  void add_requirement(std::string line, Words& list) {
    if (const size_t egg = line.find("#egg="); egg != std::string::npos && line.starts_with("git+"))
      line = cut(cut(line.substr(egg), '=').after.value_or(""), '&').before + " @ " + line.substr(0, egg);
    const size_t options = std::min(line.size(), line.find(" --"));
    for (const std::string& word : split(replace_all(line.substr(options), "=", " "), ' ')) {
      if (std::string_view hash = word; consume_prefix(hash, "sha256:"))
        to_.hashes[required_name(line)].emplace_back(hash);
    }
    append(list, {std::string(trim(line.substr(0, options)))});
  }

  Requirements& to_;
  std::set<fs::path> seen_;
};

}  // namespace

bool matches_first_release(const std::string& inputs, ResolveRequest question,
                           const std::vector<fs::path>& files) {
  for (const fs::path& file : files)
    FirstReleaseReader(question.requirements).add_file(file, question.requirements.wanted);
  return question.first_release_digest() == inputs;
}

}  // namespace slipway::stack
