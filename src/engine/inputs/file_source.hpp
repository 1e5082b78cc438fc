#pragma once

#include <string>
#include <vector>

#include "image/tree.hpp"
#include "store/scan.hpp"

namespace slipway::engine {

// Files that a step can take: a snapshot's or a context directory's. A directory is read only as far as it is
// asked about, since a context may hold a data set that no step wants. No method follows a link.
class FileSource {
 public:
  virtual ~FileSource() = default;
  // Enough of an entry to tell its type and a link's target; null if it is absent or ignored.
  virtual image::NodePtr peek(const RootPath& path) = 0;
  // The names in a directory, sorted. Some may be ignored.
  virtual std::vector<std::string> names(const RootPath& directory) = 0;
  // An entry that exists, with all below it that passes `filter`, and its content in the store.
  virtual image::NodePtr load(const RootPath& path, const store::Filter& filter) = 0;
  // For an entry that `peek` does not show: why, if it is there all the same.
  virtual std::string why_hidden(const RootPath& /*path*/) { return {}; }
};

class TreeSource final : public FileSource {
 public:
  explicit TreeSource(image::NodePtr root) : root_(std::move(root)) {}
  image::NodePtr peek(const RootPath& path) override { return image::find(root_, path); }
  std::vector<std::string> names(const RootPath& directory) override;
  image::NodePtr load(const RootPath& path, const store::Filter& filter) override;

 private:
  image::NodePtr root_;
};

}  // namespace slipway::engine
