// Serialises a file tree (names, metadata and content digests, but no file data) to bytes, and parses such an
// "encoded tree" back. Also computes a digest of a tree that ignores file times.

#include "store/tree_encoding.hpp"

#include <memory>
#include <unordered_map>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/units.hpp"

namespace slipway::store {
namespace {

using image::FileInfo;
using image::FileType;
using image::Node;

// The text is stored on disk, and must not change. Despite its wording, an encoded tree is no OCI manifest.
constexpr std::string_view kEncodedTreeMagic = "slipway manifest 1";
// How many bytes are encoded before they are written out. A smaller block needs more system calls.
constexpr size_t kEncodedBlockSize = 256 * kKiB;

class TreeEncoder {
 public:
  enum class Mode {
    Exact,
    Normalized,  // times become 0, and link groups are renumbered in the order of their first use
  };

  TreeEncoder(Mode mode, Writer& destination) : mode_(mode), destination_(destination) {}

  void encode(const Node& root) {
    out_.text(kEncodedTreeMagic);
    write_node(root);
    pass_on_block();
  }

 private:
  void pass_on_block() {
    destination_.write(out_.bytes());
    out_.clear();
  }

  void write_node(const Node& node) {
    if (out_.bytes().size() >= kEncodedBlockSize) pass_on_block();
    write_common_fields(node.info);
    write_type_specific_fields(node.info);

    out_.number(node.info.xattrs->size());
    for (const auto& [name, value] : *node.info.xattrs) out_.text(name).text(value);

    if (node.is_directory()) out_.number(node.children.size());
    for (const auto& [name, child] : node.children) {
      out_.text(name);
      write_node(*child);
    }
  }

  void write_common_fields(const FileInfo& info) {
    out_.number(static_cast<uint64_t>(info.type));
    out_.number(static_cast<uint64_t>(info.merge));
    out_.number(info.mode);
    out_.number(info.uid);
    out_.number(info.gid);
    out_.number(mode_ == Mode::Exact ? info.mtime : 0);
  }

  void write_type_specific_fields(const FileInfo& info) {
    switch (info.type) {
      case FileType::Regular:
        out_.number(info.size);
        out_.digest(info.content);
        out_.number(link_group_to_write(info.link_group));
        break;
      case FileType::Symlink:
      case FileType::HardLinkToLower: out_.text(*info.target); break;
      case FileType::CharDevice:
      case FileType::BlockDevice: out_.number(info.device); break;
      default: break;
    }
  }

  uint64_t link_group_to_write(uint64_t group) {
    // Group 0 means that the file has no other hard link.
    if (group == 0 || mode_ == Mode::Exact) return group;
    const uint64_t next_number = renumbered_groups_.size() + 1;
    const auto [entry, is_new] = renumbered_groups_.try_emplace(group, next_number);
    return entry->second;
  }

  Mode mode_;
  Writer& destination_;
  Encoder out_;
  std::unordered_map<uint64_t, uint64_t> renumbered_groups_;
};

class SummarizingWriter final : public Writer {
 public:
  void write(std::string_view data) override {
    hash_.update(data);
    size_ += data.size();
  }
  EncodingSummary finish() { return {.digest = hash_.finish(), .size = size_}; }

 private:
  Sha256 hash_;
  uint64_t size_ = 0;
};

Error damaged_tree_error() {
  return Error(Fault::Host, "a stored file tree is damaged").kind(ErrorKind::DamagedData);
}

// An encoded tree may come from another machine's build cache, and its names become paths on the disk.
// A name must therefore be a single path component, which cannot lead out of its directory.
bool is_safe_file_name(std::string_view name) {
  if (name.empty() || name == "." || name == "..") return false;
  constexpr std::string_view kSlashAndNul("/\0", 2);
  return name.find_first_of(kSlashAndNul) == std::string_view::npos;
}

void read_common_fields(Decoder& in, FileInfo& info) {
  info.type = static_cast<FileType>(in.number());
  info.merge = static_cast<image::Merge>(in.number());
  info.mode = static_cast<uint16_t>(in.number());
  info.uid = static_cast<uint32_t>(in.number());
  info.gid = static_cast<uint32_t>(in.number());
  info.mtime = static_cast<int64_t>(in.number());
}

void read_type_specific_fields(Decoder& in, FileInfo& info) {
  switch (info.type) {
    case FileType::Regular:
      info.size = in.number();
      info.content = in.digest();
      info.link_group = in.number();
      break;
    case FileType::Symlink:
    case FileType::HardLinkToLower: info.target = std::string(in.text()); break;
    case FileType::CharDevice:
    case FileType::BlockDevice: info.device = in.number(); break;
    case FileType::Directory:
    case FileType::Fifo:
    case FileType::Deleted: break;
    default: throw damaged_tree_error();
  }
}

image::NodePtr read_node(Decoder& in, size_t depth) {
  auto node = std::make_shared<Node>();
  read_common_fields(in, node->info);
  read_type_specific_fields(in, node->info);

  const uint64_t xattr_count = in.number();
  for (uint64_t i = 0; i < xattr_count; ++i) {
    const std::string name(in.text());
    const std::string_view value = in.text();
    node->info.xattrs.edit().emplace_back(name, value);
  }
  if (!node->is_directory()) return node;

  const uint64_t child_count = in.number();
  for (uint64_t i = 0; i < child_count; ++i) {
    const std::string name(in.text());
    if (!is_safe_file_name(name) || depth >= image::kMaxPathDepth) throw damaged_tree_error();
    // Children are encoded in sorted order, so each child belongs at the end of the map.
    node->children.emplace_hint(node->children.end(), name, read_node(in, depth + 1));
  }
  node->children.shrink_to_fit();
  return node;
}

image::NodePtr read_encoded_tree(Decoder& in) {
  if (in.text() != kEncodedTreeMagic) throw damaged_tree_error();
  return read_node(in, 0);
}

}  // namespace

void encode_tree(const Node& root, Writer& out) { TreeEncoder(TreeEncoder::Mode::Exact, out).encode(root); }

std::string encode_tree(const Node& root) {
  StringWriter out;
  encode_tree(root, out);
  return std::move(out.text);
}

image::NodePtr decode_tree(std::string_view bytes) {
  Decoder in(bytes);
  return read_encoded_tree(in);
}

image::NodePtr decode_tree(Reader& stream) {
  Decoder in(stream);
  return read_encoded_tree(in);
}

EncodingSummary summarize_encoding(const Node& root) {
  SummarizingWriter out;
  encode_tree(root, out);
  return out.finish();
}

Digest digest_of_files(const Node& root) {
  SummarizingWriter out;
  TreeEncoder(TreeEncoder::Mode::Normalized, out).encode(root);
  return out.finish().digest;
}

}  // namespace slipway::store
