#include "stack/embedded.hpp"

#include "base/text.hpp"

namespace slipway::stack {

Files embedded_directory(const std::string& directory) {
  static const std::vector<std::pair<std::string_view, std::string_view>> all{
#include "embedded_files.inc"
  };
  Files files;
  for (auto [path, text] : all) {
    if (consume_prefix(path, directory + "/")) files.emplace(path, text);
  }
  return files;
}

std::vector<std::string> embedded_names(const std::string& directory) {
  std::vector<std::string> names;
  for (const auto& file : embedded_directory(directory)) {
    std::string name = cut(file.first, '/').before;
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace slipway::stack
