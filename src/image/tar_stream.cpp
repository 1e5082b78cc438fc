// Turns an in-memory file tree into a tar archive, as a series of chunks that can be compressed in parallel.
// Headers and small files are collected into chunks called "batches".
//
// TarStream walks the tree with an explicit stack, because the walk must pause whenever a chunk is full.
//
// A large file interrupts the current batch. The file's header ends that batch, the file's data follows in
// chunks of its own ("pieces"), and the file's padding starts the next batch:
//
//   [header, small file, header] [piece] [piece] [piece] [padding, header, small file, ...]

#include "image/tar_stream.hpp"

#include <sys/sysmacros.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "image/path_limits.hpp"
#include "image/tar_header.hpp"
#include "image/whiteout.hpp"

namespace slipway::image {
namespace {

// A whiteout or an opaque marker is an empty regular file.
void append_whiteout(std::string& out, const std::string& path) {
  append_tar_header(out, path, {.type = FileType::Regular, .mode = 0});
}

void append_hard_link(std::string& out, const std::string& path, const FileInfo& info,
                      const std::string& target_path) {
  FileInfo link = info;
  link.type = FileType::HardLinkToLower;
  link.target = target_path;
  append_tar_header(out, path, link);
}

Error reserved_name_error(const std::string& path) {
  const std::string reason = "in a layer, a name that starts with \".wh.\" means a deletion";
  return Error(Fault::Input, quote("/" + path) + " cannot go into an image: " + reason)
      .remedy("rename the file, or remove it in the step that makes it");
}

// Whether all numbers fit the octal fields of a ustar header, which have 7 or 11 digits.
bool has_only_ustar_numbers(const FileInfo& info) {
  constexpr uint64_t kShortFieldLimit = uint64_t{1} << 21;
  constexpr uint64_t kLongFieldLimit = uint64_t{1} << 33;
  const uint64_t largest_id = std::max({info.uid, info.gid, major(info.device), minor(info.device)});
  const auto seconds = static_cast<uint64_t>(info.mtime / kNanosecondsPerSecond);
  return largest_id < kShortFieldLimit && info.size < kLongFieldLimit && info.mtime >= 0 &&
         seconds < kLongFieldLimit;
}

// `longest_paths` has the length of the longest path so far in each link group.
uint64_t tar_size_of_subtree(const Node& node, size_t path_length,
                             std::map<uint64_t, size_t>& longest_paths) {
  // The header of a hard link also holds an earlier path of the same file.
  size_t names_length = path_length;
  if (node.info.link_group != 0) {
    size_t& longest_path = longest_paths[node.info.link_group];
    names_length += longest_path;
    longest_path = std::max(longest_path, path_length);
  }

  uint64_t size = tar_size_of(node.info, names_length);
  for (const auto& [name, child] : node.children) {
    size += tar_size_of_subtree(*child, path_length + 1 + name.size(), longest_paths);
  }
  return size;
}

}  // namespace

uint64_t TarChunk::size() const {
  uint64_t total = headers.size();
  for (const Insertion& insertion : insertions) total += insertion.data.length;
  return total;
}

std::optional<Extent> TarChunk::piece() const {
  const bool is_piece = headers.empty() && insertions.size() == 1;
  if (!is_piece) return std::nullopt;
  return insertions.front().data;
}

std::string_view TarChunk::read(ContentSource& contents, std::vector<char>& buffer) const {
  const size_t chunk_size = size();
  if (buffer.size() < chunk_size) buffer.resize(chunk_size);

  // Copy the headers into place, and leave a gap for each file's data.
  char* output = buffer.data();
  size_t headers_copied = 0;
  std::vector<ContentSource::Reading> requests;
  for (const Insertion& insertion : insertions) {
    output += headers.copy(output, insertion.offset_in_headers - headers_copied, headers_copied);
    headers_copied = insertion.offset_in_headers;

    const Extent& data = insertion.data;
    requests.push_back(
        {.content = data.content, .size = data.size, .offset = data.offset, .buffer = {output, data.length}});
    output += data.length;
  }
  headers.copy(output, headers.size() - headers_copied, headers_copied);

  // All gaps are filled in one call, so that the source can batch the reads of small files.
  contents.read_batch(requests);
  return {buffer.data(), chunk_size};
}

TarStream::TarStream(NodePtr root, Kind kind) : root_(std::move(root)), kind_(kind) {
  directory_stack_.push_back({.directory = root_.get(), .next_child = root_->children.begin()});

  // The root gets no header, but it may be opaque.
  if (kind_ == Kind::Layer && root_->info.merge == Merge::Opaque) {
    append_whiteout(next_batch_prefix_, std::string(kOpaqueMarker));
  }
}

bool TarStream::next(TarChunk& chunk) {
  chunk.headers.clear();
  chunk.insertions.clear();
  if (is_inside_large_file()) {
    add_next_piece(chunk);
    return true;
  }
  fill_batch(chunk);
  return !chunk.headers.empty();
}

void TarStream::add_next_piece(TarChunk& chunk) {
  large_file_.length = std::min(kPieceSize, large_file_.size - large_file_.offset);
  chunk.insertions.push_back({.offset_in_headers = 0, .data = large_file_});
  large_file_.offset += large_file_.length;
}

void TarStream::fill_batch(TarChunk& chunk) {
  chunk.headers += next_batch_prefix_;
  next_batch_prefix_.clear();
  batch_data_size_ = 0;

  while (!directory_stack_.empty() && !is_inside_large_file()) {
    const bool is_full = chunk.headers.size() + batch_data_size_ >= kBatchSize;
    if (is_full) break;
    advance_walk(chunk);
  }
}

// Adds the next child of the current directory, or leaves the directory if no child remains.
void TarStream::advance_walk(TarChunk& chunk) {
  DirectoryCursor& cursor = directory_stack_.back();
  if (cursor.next_child == cursor.directory->children.end()) {
    directory_stack_.pop_back();
    if (directory_stack_.empty()) chunk.headers.append(kTarEndMarkerSize, '\0');
    return;
  }

  const auto& [name, node] = *cursor.next_child;
  ++cursor.next_child;
  add_entry(chunk, cursor.path_prefix, name, *node);
}

void TarStream::add_entry(TarChunk& chunk, const std::string& path_prefix, const std::string& name,
                          const Node& node) {
  const std::string path = path_prefix + name;
  if (kind_ == Kind::Layer && name.starts_with(kWhiteoutPrefix)) throw reserved_name_error(path);
  if (kind_ == Kind::Layer && node.info.type != FileType::Deleted) check_path_length("/" + path, node.info);

  if (node.info.type == FileType::Deleted) {
    append_whiteout(chunk.headers, path_prefix + std::string(kWhiteoutPrefix) + name);
  } else if (node.is_directory()) {
    add_directory(chunk, path, node);
  } else {
    add_file(chunk, path, node.info);
  }
}

void TarStream::add_directory(TarChunk& chunk, const std::string& path, const Node& directory) {
  // A header for an implied directory would overwrite the owner and mode from the lower layers.
  // An empty directory needs a header in any case, because no child's path implies the directory.
  const bool needs_header = directory.info.merge != Merge::Implied || directory.children.empty();
  if (needs_header) append_tar_header(chunk.headers, path, directory.info);

  if (directory.info.merge == Merge::Opaque) {
    append_whiteout(chunk.headers, path + "/" + std::string(kOpaqueMarker));
  }
  directory_stack_.push_back(
      {.directory = &directory, .next_child = directory.children.begin(), .path_prefix = path + "/"});
}

void TarStream::add_file(TarChunk& chunk, const std::string& path, const FileInfo& info) {
  // The first path of a hard-linked file carries the data. Each further path is a link to the first.
  if (info.link_group != 0) {
    if (const LinkTarget* target = find_link_target(info)) {
      append_hard_link(chunk.headers, path, info, target->path);
      return;
    }
    link_targets_.emplace(info.link_group, LinkTarget{.info = &info, .path = path});
  }

  append_tar_header(chunk.headers, path, info);
  if (info.type == FileType::Regular && info.size > 0) add_file_data(chunk, info);
}

void TarStream::add_file_data(TarChunk& chunk, const FileInfo& info) {
  if (info.size >= kLargeFileSize) {
    large_file_ = {.content = info.content, .size = info.size};
    next_batch_prefix_.assign(tar_padding(info.size), '\0');
    return;
  }

  const Extent whole_file{.content = info.content, .size = info.size, .offset = 0, .length = info.size};
  chunk.insertions.push_back({.offset_in_headers = chunk.headers.size(), .data = whole_file});
  chunk.headers.append(tar_padding(info.size), '\0');
  batch_data_size_ += info.size;
}

// The paths of one link group (originally hard links to one file) can have different metadata, for
// example after COPY --chmod.
// Hard links share all their metadata, so such paths must be written as separate files.
const TarStream::LinkTarget* TarStream::find_link_target(const FileInfo& info) const {
  const auto [begin, end] = link_targets_.equal_range(info.link_group);
  for (auto entry = begin; entry != end; ++entry) {
    const LinkTarget& candidate = entry->second;
    if (*candidate.info == info) return &candidate;
  }
  return nullptr;
}

uint64_t tar_size_of(const FileInfo& info, size_t path_length) {
  // Names up to this length surely fit the 100-byte fields of a ustar header.
  constexpr uint64_t kSafeNameLength = 90;
  // Room for the length, the key prefix and the punctuation of an xattr's pax record.
  constexpr uint64_t kXattrRecordOverhead = 32;
  // Room for a pax header's own block, its padding, and its short records.
  constexpr uint64_t kPaxHeaderOverhead = 3 * kTarBlockSize;

  uint64_t pax_size = 0;
  const uint64_t names_length = path_length + info.target->size();
  if (names_length > kSafeNameLength) pax_size += names_length;
  for (const auto& [name, value] : *info.xattrs)
    pax_size += name.size() + value.size() + kXattrRecordOverhead;
  if (pax_size > 0 || !has_only_ustar_numbers(info)) pax_size += kPaxHeaderOverhead;

  const uint64_t size = pax_size + kTarBlockSize + info.size + tar_padding(info.size);
  if (info.merge != Merge::Opaque) return size;
  return size + tar_size_of(FileInfo(), path_length + 1 + kOpaqueMarker.size());
}

uint64_t tar_size_of(const Node& root, size_t path_length) {
  std::map<uint64_t, size_t> longest_paths;
  return tar_size_of_subtree(root, path_length, longest_paths);
}

void write_tar(const NodePtr& root, TarStream::Kind kind, ContentSource& contents, Writer& out) {
  TarStream stream(root, kind);
  TarChunk chunk;
  std::vector<char> buffer;
  while (stream.next(chunk)) {
    throw_if_interrupted();
    out.write(chunk.read(contents, buffer));
  }
}

}  // namespace slipway::image
