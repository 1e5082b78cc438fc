#include "build/file_source.hpp"

namespace slipway::build {
namespace {

image::NodePtr filtered(const image::Node& folder, const std::string& prefix, const store::Filter& filter) {
  auto result = std::make_shared<image::Node>(image::Node{folder.info, {}});
  for (const auto& [name, node] : folder.children) {
    const store::Visit verdict = filter(prefix + name, node->is_folder());
    if (verdict == store::Visit::Skip) continue;
    image::NodePtr kept = node->is_folder() ? filtered(*node, prefix + name + "/", filter) : node;
    if (verdict == store::Visit::Take || !kept->children.empty())
      result->children.emplace(name, std::move(kept));
  }
  return result;
}

}  // namespace

std::vector<std::string> TreeSource::names(const RootPath& folder) {
  std::vector<std::string> result;
  for (const auto& [name, node] : peek(folder)->children) result.push_back(name);
  return result;
}

image::NodePtr TreeSource::load(const RootPath& path, const store::Filter& filter) {
  image::NodePtr node = peek(path);
  return filter && node->is_folder() ? filtered(*node, "", filter) : node;
}

}  // namespace slipway::build
