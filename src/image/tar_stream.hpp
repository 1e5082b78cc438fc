#pragma once

// Writes a file tree as a tar archive, in chunks that can be read and compressed in parallel.
//
// There are two kinds of chunk:
//   - A "batch" holds headers and the data of small files, about a megabyte in all.
//   - A "piece" holds a part of one large file's data, and nothing else.
//
// The boundaries between chunks depend only on the tree, so a layer's digest does not depend on the number of
// threads. A large file always gives identical pieces, whatever its path, owner or mode. The layer cache can
// therefore reuse the compressed pieces of an earlier layer.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "image/content.hpp"
#include "image/tree.hpp"

namespace slipway::image {

// A range of bytes in a file's content.
struct Extent {
  // The digest and the size of the whole content.
  Digest content;
  uint64_t size = 0;
  // The range.
  uint64_t offset = 0;
  uint64_t length = 0;
};

// A contiguous part of an archive. It holds the tar headers, but only refers to the file data.
// A chunk is therefore cheap to create, and a worker thread can do the reading later.
struct TarChunk {
  // File data that belongs at an offset in `headers`.
  struct Insertion {
    size_t offset_in_headers;
    Extent data;
  };

  // All bytes other than file data: the headers, the padding and the end-of-archive marker.
  std::string headers;
  // Sorted by offset.
  std::vector<Insertion> insertions;

  // The size of the chunk, including the file data.
  uint64_t size() const;

  // If the chunk is a piece of a large file, returns the piece's extent.
  std::optional<Extent> piece() const;

  // Reads the file data, and returns the chunk's bytes.
  // The result points into `buffer`, which grows as needed and never shrinks, so that callers can reuse it.
  std::string_view read(ContentSource& contents, std::vector<char>& buffer) const;
};

// Produces the chunks of a tree's archive, in order. The tree is walked depth-first, with names sorted.
class TarStream {
 public:
  // Each chunk is compressed independently. Smaller chunks give more parallelism and reuse, and larger chunks
  // compress better. Changing any of these sizes changes the digests of compressed layers.
  static constexpr uint64_t kLargeFileSize = 256 * kKiB;  // A file of at least this size is cut into pieces.
  static constexpr uint64_t kPieceSize = 4 * kMiB;        // Only a file's last piece is shorter.
  static constexpr uint64_t kBatchSize = 1 * kMiB;        // A batch ends once it has reached this size.

  enum class Kind {
    // A layer, written from a tree of changes. Deletions become whiteouts (".wh.NAME" files), so a file named
    // like a whiteout is an error.
    Layer,
    // An ordinary archive, written from a complete tree.
    Files,
  };

  TarStream(NodePtr root, Kind kind);

  // Overwrites `chunk` with the next chunk. Returns false at the end of the archive.
  bool next(TarChunk& chunk);

 private:
  // The position of the walk in one directory.
  struct DirectoryCursor {
    const Node* directory;
    Node::Children::const_iterator next_child;
    std::string path_prefix;  // The directory's path and a slash, or empty for the root.
  };

  // A hard-linked file whose data is already in the archive.
  struct LinkTarget {
    const FileInfo* info;
    std::string path;
  };

  bool is_inside_large_file() const { return large_file_.offset < large_file_.size; }
  void add_next_piece(TarChunk& chunk);
  void fill_batch(TarChunk& chunk);
  void advance_walk(TarChunk& chunk);
  void add_entry(TarChunk& chunk, const std::string& path_prefix, const std::string& name, const Node& node);
  void add_directory(TarChunk& chunk, const std::string& path, const Node& directory);
  void add_file(TarChunk& chunk, const std::string& path, const FileInfo& info);
  void add_file_data(TarChunk& chunk, const FileInfo& info);
  const LinkTarget* find_link_target(const FileInfo& info) const;

  NodePtr root_;
  Kind kind_;
  // The directories from the root down to the current directory. Empty once the walk has ended.
  std::vector<DirectoryCursor> directory_stack_;
  // Keyed by FileInfo::link_group, the number that all hard links to one file share.
  std::multimap<uint64_t, LinkTarget> link_targets_;
  // The bytes with which the next batch must start, such as the padding after a large file.
  std::string next_batch_prefix_;
  // The size of the file data in the current batch.
  uint64_t batch_data_size_ = 0;
  // The large file that is being written. Its offset is the start of the next piece.
  Extent large_file_;
};

// An upper bound on the bytes that one entry, or a whole tree, takes in an archive, without the end marker.
// For one entry that is a hard link, `path_length` must include the length of the link's target.
uint64_t tar_size_of(const FileInfo& info, size_t path_length);
uint64_t tar_size_of(const Node& root, size_t path_length = 0);

// Writes a whole uncompressed archive, on the calling thread.
void write_tar(const NodePtr& root, TarStream::Kind kind, ContentSource& contents, Writer& out);

}  // namespace slipway::image
