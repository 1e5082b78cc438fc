// Implements TreeSource, which lists and filters the files of a directory tree that is already in memory.

#include "engine/inputs/file_source.hpp"

#include <memory>

#include "base/text.hpp"

namespace slipway::engine {
namespace {

// A copy of `directory` with only the entries that pass the filter.
// `prefix` is the directory's path as the filter sees it: empty at the top, and otherwise ending in "/".
image::NodePtr filter_directory(const image::Node& directory, const std::string& prefix,
                                const store::Filter& filter) {
  auto result = std::make_shared<image::Node>(image::Node{.info = directory.info});
  for (const auto& [name, child] : directory.children) {
    const store::Visit decision = filter(prefix + name, child->is_directory());
    if (decision == store::Visit::Skip) continue;

    image::NodePtr filtered = child;
    if (child->is_directory()) filtered = filter_directory(*child, prefix + name + "/", filter);

    // A directory that was only searched is kept if the search included something.
    if (decision == store::Visit::Include || !filtered->children.empty()) {
      result->children.emplace(name, std::move(filtered));
    }
  }
  return result;
}

}  // namespace

Error changing_file_error(const std::string& path) {
  return Error(Fault::Input, quote(path) + " keeps changing while the build reads its context")
      .remedy("build again when nothing writes to the file, or list the file in .dockerignore");
}

std::vector<std::string> TreeSource::list(const RootPath& directory) {
  const image::NodePtr node = peek(directory);
  std::vector<std::string> names;
  for (const auto& [name, child] : node->children) names.push_back(name);
  return names;
}

image::NodePtr TreeSource::load(const RootPath& path, const store::Filter& filter) {
  image::NodePtr node = peek(path);
  if (!filter || !node->is_directory()) return node;
  return filter_directory(*node, "", filter);
}

}  // namespace slipway::engine
