#include "engine/inputs/file_source.hpp"

namespace slipway::engine {
namespace {

image::NodePtr filtered(const image::Node& directory, const std::string& prefix,
                        const store::Filter& filter) {
  auto result = std::make_shared<image::Node>(image::Node{directory.info, {}});
  for (const auto& [name, node] : directory.children) {
    const store::Visit verdict = filter(prefix + name, node->is_directory());
    if (verdict == store::Visit::Skip) continue;
    image::NodePtr kept = node->is_directory() ? filtered(*node, prefix + name + "/", filter) : node;
    if (verdict == store::Visit::Take || !kept->children.empty())
      result->children.emplace(name, std::move(kept));
  }
  return result;
}

}  // namespace

std::vector<std::string> TreeSource::names(const RootPath& directory) {
  std::vector<std::string> result;
  for (const auto& [name, node] : peek(directory)->children) result.push_back(name);
  return result;
}

image::NodePtr TreeSource::load(const RootPath& path, const store::Filter& filter) {
  image::NodePtr node = peek(path);
  return filter && node->is_directory() ? filtered(*node, "", filter) : node;
}

}  // namespace slipway::engine
