#include "stack/embedded.hpp"

#include "base/text.hpp"

namespace slipway::stack {

Files embedded_folder(const std::string& folder) {
  static const std::vector<std::pair<std::string_view, std::string_view>> all{
#include "embedded_files.inc"
  };
  Files files;
  for (auto [path, text] : all) {
    if (consume_prefix(path, folder + "/")) files.emplace(path, text);
  }
  return files;
}

std::vector<std::string> embedded_names(const std::string& folder) {
  std::vector<std::string> names;
  for (const auto& file : embedded_folder(folder)) {
    std::string name = cut(file.first, '/').before;
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace slipway::stack
