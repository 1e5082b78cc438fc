// Any bytes as a layer, compressed or not. They must give an input error, or a tree that can be written as a
// layer and read again.

#include <cstdlib>

#include "base/error.hpp"
#include "image/compression.hpp"
#include "image/layer_reader.hpp"
#include "image/tar_stream.hpp"

namespace slipway::image {
namespace {

// Forgets what it is given, and gives zeros.
class NoContents final : public ContentSink, public ContentSource {
 public:
  Digest add(Reader& data, uint64_t size) override {
    if (size > room_) throw Error(Fault::Input, "too much data for a fuzzer");
    room_ -= size;
    std::string bytes(size, '\0');
    if (data.fill(bytes) != size) throw Error(Fault::Input, "a file ends early");
    return {};
  }
  void read(const Digest& /*content*/, uint64_t /*size*/, uint64_t /*offset*/,
            std::span<char> /*buffer*/) override {}
  void copy_to(const Digest& /*content*/, uint64_t /*size*/, const Fd& /*file*/) override {}

 private:
  uint64_t room_ = kMiB;
};

std::vector<RootPath> checked_paths(const NodePtr& tree) {
  std::vector<RootPath> paths;
  walk(tree, [&](const RootPath& path, const Node& node) {
    const FileInfo& info = node.info;
    if (info.type == FileType::Deleted || info.type == FileType::HardLinkToLower ||
        info.merge != Merge::Merge)
      std::abort();
    if (find(tree, path).get() != &node || (!node.is_directory() && !node.children.empty())) std::abort();
    paths.push_back(path);
  });
  return paths;
}

void unpack(std::string bytes) {
  TreeEditor lower;
  lower.make_directories(RootPath("d"), {});
  lower.put(RootPath("d/f"), make_node({.type = FileType::Regular}));
  lower.put(RootPath("l"), make_node({.type = FileType::Symlink, .target = std::string("../d")}));

  NoContents contents;
  StringReader input(std::move(bytes));
  const NodePtr diff = read_layer(*decompress(input), contents, {});
  const NodePtr tree = apply_diff(lower.finish(), diff);
  const std::vector<RootPath> paths = checked_paths(tree);

  StringWriter tar;
  write_tar(tree, TarStream::Kind::Layer, contents, tar);
  StringReader again(std::move(tar.text));
  if (checked_paths(apply_diff(empty_tree(), read_layer(again, contents, {}))) != paths) std::abort();
}

}  // namespace
}  // namespace slipway::image

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    slipway::image::unpack({reinterpret_cast<const char*>(data), size});
  } catch (const slipway::Error& error) {
    if (error.fault() != slipway::Fault::Input) throw;
  }
  return 0;
}
