#include "store/tree_encoding.hpp"

#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/encoding.hpp"

namespace slipway::store {
namespace {

using image::FileInfo;
using image::FileType;
using image::Node;

constexpr std::string_view kMagic = "slipway manifest 1";

enum class Detail { Exact, FilesOnly };

class ManifestWriter {
 public:
  explicit ManifestWriter(Detail detail) : detail_(detail) { out_.text(kMagic); }

  const std::string& write(const Node& node) {
    const FileInfo& info = node.info;
    out_.number(static_cast<uint64_t>(info.type)).number(static_cast<uint64_t>(info.merge));
    out_.number(info.mode).number(info.uid).number(info.gid).number(detail_ == Detail::Exact ? info.mtime
                                                                                             : 0);
    switch (info.type) {
      case FileType::Regular:
        out_.number(info.size).digest(info.content).number(group(info.link_group));
        break;
      case FileType::Symlink:
      case FileType::LowerLink: out_.text(info.target); break;
      case FileType::CharDevice:
      case FileType::BlockDevice: out_.number(info.device); break;
      default: break;
    }
    out_.number(info.xattrs.size());
    for (const auto& [name, value] : info.xattrs) out_.text(name).text(value);
    if (node.is_directory()) out_.number(node.children.size());
    for (const auto& [name, child] : node.children) {
      out_.text(name);
      write(*child);
    }
    return out_.bytes();
  }

 private:
  uint64_t group(uint64_t id) {
    if (id == 0 || detail_ == Detail::Exact) return id;
    return groups_.try_emplace(id, groups_.size() + 1).first->second;
  }

  Detail detail_;
  Encoder out_;
  std::unordered_map<uint64_t, uint64_t> groups_;
};

Error damaged() {
  return Error(Fault::Host, "a manifest of the store is damaged").kind(ErrorKind::DamagedData);
}

// A manifest may come from a shared cache, and its names become paths.
bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

image::NodePtr read_node(Decoder& in, size_t depth) {
  auto node = std::make_shared<Node>();
  FileInfo& info = node->info;
  info.type = static_cast<FileType>(in.number());
  info.merge = static_cast<image::Merge>(in.number());
  info.mode = static_cast<uint16_t>(in.number());
  info.uid = static_cast<uint32_t>(in.number());
  info.gid = static_cast<uint32_t>(in.number());
  info.mtime = static_cast<int64_t>(in.number());
  switch (info.type) {
    case FileType::Regular:
      info.size = in.number();
      info.content = in.digest();
      info.link_group = in.number();
      break;
    case FileType::Symlink:
    case FileType::LowerLink: info.target = in.text(); break;
    case FileType::CharDevice:
    case FileType::BlockDevice: info.device = in.number(); break;
    case FileType::Directory:
    case FileType::Fifo:
    case FileType::Deleted: break;
    default: throw damaged();
  }
  for (uint64_t left = in.number(); left > 0; --left) {
    const std::string_view name = in.text();
    info.xattrs.emplace_back(name, in.text());
  }
  for (uint64_t left = node->is_directory() ? in.number() : 0; left > 0; --left) {
    const std::string_view name = in.text();
    if (!is_plain_name(name) || depth >= image::kDeepestPath) throw damaged();
    node->children.emplace_hint(node->children.end(), name, read_node(in, depth + 1));
  }
  return node;
}

}  // namespace

std::string encode_tree(const Node& root) { return ManifestWriter(Detail::Exact).write(root); }

image::NodePtr decode_tree(std::string_view bytes) {
  Decoder in(bytes);
  if (in.text() != kMagic) throw damaged();
  return read_node(in, 0);
}

Digest digest_of_files(const Node& root) { return Digest::of(ManifestWriter(Detail::FilesOnly).write(root)); }

}  // namespace slipway::store
