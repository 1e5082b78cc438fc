#include "image/tar_stream.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "image/tar_header.hpp"
#include "image/whiteout.hpp"

namespace slipway::image {
namespace {

void append_marker(std::string& out, const std::string& path) {
  append_tar_header(out, path, {.type = FileType::Regular, .mode = 0});
}

}  // namespace

uint64_t TarChunk::size() const {
  uint64_t total = headers.size();
  for (const Insert& insert : inserts) total += insert.data.length;
  return total;
}

std::optional<Extent> TarChunk::piece() const {
  if (!headers.empty() || inserts.size() != 1) return std::nullopt;
  return inserts[0].data;
}

std::string_view TarChunk::read(ContentSource& contents, std::vector<char>& buffer) const {
  const size_t total = size();
  if (buffer.size() < total) buffer.resize(total);
  char* out = buffer.data();
  size_t copied = 0;
  std::vector<ContentSource::Reading> readings;
  for (const auto& [at, data] : inserts) {
    out += headers.copy(out, at - copied, copied);
    copied = at;
    readings.push_back({data.content, data.size, data.offset, {out, data.length}});
    out += data.length;
  }
  contents.read_each(readings);
  headers.copy(out, headers.size() - copied, copied);
  return {buffer.data(), total};
}

TarStream::TarStream(NodePtr root, Kind kind) : root_(std::move(root)), kind_(kind) {
  open_.push_back({root_.get(), root_->children.begin(), ""});
  if (kind_ == Kind::Layer && root_->info.merge == Merge::Replace) {
    append_marker(carried_, std::string(kOpaqueMarker));
  }
}

bool TarStream::next(TarChunk& chunk) {
  chunk.headers.clear();
  chunk.inserts.clear();
  if (large_.offset < large_.size) {
    large_.length = std::min(kPieceSize, large_.size - large_.offset);
    chunk.inserts.push_back({0, large_});
    large_.offset += large_.length;
    return true;
  }
  chunk.headers += std::exchange(carried_, {});
  gathered_data_ = 0;
  while (!open_.empty() && large_.offset == large_.size &&
         chunk.headers.size() + gathered_data_ < kGatheredSize) {
    advance(chunk);
  }
  return !chunk.headers.empty();
}

void TarStream::advance(TarChunk& chunk) {
  OpenDirectory& directory = open_.back();
  if (directory.next == directory.node->children.end()) {
    open_.pop_back();
    if (open_.empty()) chunk.headers.append(kTarEndSize, '\0');
    return;
  }
  const auto& [name, node] = *directory.next++;
  add_entry(chunk, directory.prefix, name, *node);
}

void TarStream::add_entry(TarChunk& chunk, const std::string& prefix, const std::string& name,
                          const Node& node) {
  const std::string path = prefix + name;
  if (kind_ == Kind::Layer && name.starts_with(kWhiteoutPrefix)) {
    throw Error(Fault::Input, quote("/" + path) +
                                  " cannot go into an image: in a layer, a name that starts " +
                                  "with \".wh.\" means a deletion")
        .remedy("rename the file, or remove it in the step that makes it");
  }
  if (node.info.type == FileType::Deleted) {
    return append_marker(chunk.headers, prefix + std::string(kWhiteoutPrefix) + name);
  }
  if (!node.is_directory()) return add_file(chunk, path, node.info);

  if (node.info.merge != Merge::Implied || node.children.empty()) {
    append_tar_header(chunk.headers, path, node.info);
  }
  if (node.info.merge == Merge::Replace)
    append_marker(chunk.headers, path + "/" + std::string(kOpaqueMarker));
  open_.push_back({&node, node.children.begin(), path + "/"});
}

void TarStream::add_file(TarChunk& chunk, const std::string& path, const FileInfo& info) {
  if (info.link_group != 0) {
    // Names of a group that have come to differ, say by COPY --chmod, are separate files.
    const auto [begin, end] = link_groups_.equal_range(info.link_group);
    const auto first =
        std::find_if(begin, end, [&](const auto& named) { return *named.second.info == info; });
    if (first != end) {
      FileInfo link = info;
      link.type = FileType::LowerLink;
      link.target = first->second.path;
      return append_tar_header(chunk.headers, path, link);
    }
    link_groups_.emplace(info.link_group, FirstName{&info, path});
  }
  append_tar_header(chunk.headers, path, info);
  if (info.type != FileType::Regular || info.size == 0) return;
  if (info.size >= kOwnChunksFrom) {
    large_ = {.content = info.content, .size = info.size};
    carried_.assign(tar_padding(info.size), '\0');
    return;
  }
  chunk.inserts.push_back({chunk.headers.size(), {info.content, info.size, 0, info.size}});
  chunk.headers.append(tar_padding(info.size), '\0');
  gathered_data_ += info.size;
}

uint64_t tar_size_of(const FileInfo& info, size_t path_length) {
  uint64_t extended = path_length + info.target.size() > 90 ? path_length + info.target.size() : 0;
  for (const auto& [name, value] : info.xattrs) extended += name.size() + value.size() + 32;
  return kTarBlock + info.size + tar_padding(info.size) + (extended == 0 ? 0 : extended + 3 * kTarBlock);
}

uint64_t tar_size_of(const Node& root, size_t path_length) {
  uint64_t size = tar_size_of(root.info, path_length);
  for (const auto& [name, child] : root.children) size += tar_size_of(*child, path_length + 1 + name.size());
  return size;
}

void write_tar(const NodePtr& root, TarStream::Kind kind, ContentSource& contents, Writer& out) {
  TarStream stream(root, kind);
  std::vector<char> buffer;
  for (TarChunk chunk; stream.next(chunk);) {
    throw_if_interrupted();
    out.write(chunk.read(contents, buffer));
  }
}

}  // namespace slipway::image
