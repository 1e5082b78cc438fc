// Holds the table of the files that are compiled into the program, and lists those files by directory.

#include "stack/embedded.hpp"

#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace slipway::stack {

Files embedded_directory(const std::string& directory) {
  struct EmbeddedFile {
    std::string_view path;
    std::string_view content;
  };
  // cmake/embed.cmake generates the included file, with an entry {"PATH", "CONTENT"} for each file.
  static const std::vector<EmbeddedFile> embedded_files{
#include "embedded_files.inc"
  };

  const std::string prefix = directory + "/";
  Files files;
  for (const EmbeddedFile& file : embedded_files) {
    if (file.path.starts_with(prefix)) files.emplace(file.path.substr(prefix.size()), file.content);
  }
  return files;
}

std::vector<std::string> embedded_names(const std::string& directory) {
  std::vector<std::string> names;
  // The paths are sorted, so the files of one subdirectory are adjacent.
  for (const auto& [path, content] : embedded_directory(directory)) {
    std::string name = cut(path, '/').before;
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace slipway::stack
