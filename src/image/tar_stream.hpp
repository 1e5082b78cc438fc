#pragma once

// A tree as a tar archive, in chunks that can be read and compressed side by side.
//
// The cuts depend on the tree alone. Headers and small files are gathered into chunks of about a megabyte. A
// large file's data has chunks of its own, which are the same wherever the file stands and whatever its name,
// owner or mode.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "image/content.hpp"
#include "image/tree.hpp"

namespace slipway::image {

// `length` bytes from `offset` on of a content of `size` bytes.
struct Extent {
  Digest content;
  uint64_t size = 0;
  uint64_t offset = 0;
  uint64_t length = 0;
};

// A stretch of an archive, before the files in it are read.
struct TarChunk {
  struct Insert {
    size_t at;  // in `headers`
    Extent data;
  };
  std::string headers;  // and padding
  std::vector<Insert> inserts;

  uint64_t size() const;
  // Set if the chunk is nothing but part of a large file.
  std::optional<Extent> piece() const;
  // The result points into `buffer`, which only grows.
  std::string_view read(ContentSource& contents, std::vector<char>& buffer) const;
};

class TarStream {
 public:
  static constexpr uint64_t kOwnChunksFrom = 256 * kKiB;
  static constexpr uint64_t kPieceSize = 4 * kMiB;
  static constexpr uint64_t kGatheredSize = 1 * kMiB;

  enum class Kind {
    Layer,  // of a diff: with whiteouts, and so with no file whose name looks like one
    Files,  // of a whole tree
  };

  TarStream(NodePtr root, Kind kind);

  // Replaces `chunk` by the next one. False at the end.
  bool next(TarChunk& chunk);

 private:
  struct OpenDirectory {
    const Node* node;
    decltype(Node::children)::const_iterator next;
    std::string prefix;
  };
  struct FirstName {
    const FileInfo* info;
    std::string path;
  };

  void advance(TarChunk& chunk);
  void add_entry(TarChunk& chunk, const std::string& prefix, const std::string& name, const Node& node);
  void add_file(TarChunk& chunk, const std::string& path, const FileInfo& info);

  NodePtr root_;
  Kind kind_;
  std::vector<OpenDirectory> open_;
  std::multimap<uint64_t, FirstName> link_groups_;
  std::string carried_;  // what the next gathered chunk starts with
  uint64_t gathered_data_ = 0;
  Extent large_;  // what is left of a large file
};

// At most this many bytes of an archive are one entry's, or a whole tree's.
uint64_t tar_size_of(const FileInfo& info, size_t path_length);
uint64_t tar_size_of(const Node& root, size_t path_length = 0);

// The whole archive, on this thread.
void write_tar(const NodePtr& root, TarStream::Kind kind, ContentSource& contents, Writer& out);

}  // namespace slipway::image
