#pragma once

// The entries of one directory in an in-memory file tree: a sorted map from names to nodes that is cheap to
// copy.
//
// Every build step has its own version of each directory that the step changes. With a std::map, memory and
// time would grow with the number of steps times the size of the directory. This map keeps its entries in
// "chunks", short sorted runs that copies of the map share. A change copies only the chunk that it touches.

#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "image/out_of_line.hpp"

namespace slipway::image {

struct Node;
using NodePtr = std::shared_ptr<const Node>;

// The functions have the meanings of std::map's functions, with two differences:
//   - Iterators are read-only. Assign through operator[] instead.
//   - Any change invalidates all iterators and references.
// Copies are independent values, so different threads may change different copies.
class DirectoryEntries {
 public:
  using Entry = std::pair<std::string, NodePtr>;

 private:
  using Chunk = std::vector<Entry>;  // never empty
  using ChunkPtr = std::shared_ptr<Chunk>;

 public:
  class const_iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Entry;
    using difference_type = std::ptrdiff_t;
    using pointer = const Entry*;
    using reference = const Entry&;

    const_iterator() = default;
    const Entry& operator*() const { return (**chunk_)[offset_]; }
    const Entry* operator->() const { return &**this; }
    const_iterator& operator++() {
      ++offset_;
      if (offset_ == (*chunk_)->size()) skip_chunk();
      return *this;
    }
    const_iterator operator++(int) { return std::exchange(*this, std::next(*this)); }
    bool operator==(const const_iterator&) const = default;

   private:
    friend class DirectoryEntries;
    const_iterator(const ChunkPtr* chunk, size_t offset) : chunk_(chunk), offset_(offset) {}
    void skip_chunk() {
      ++chunk_;
      offset_ = 0;
    }

    const ChunkPtr* chunk_ = nullptr;
    size_t offset_ = 0;
  };

  const_iterator begin() const { return {chunks_->data(), 0}; }
  const_iterator end() const { return {chunks_->data() + chunks_->size(), 0}; }
  bool empty() const { return chunks_->empty(); }
  size_t size() const;
  const_iterator find(std::string_view name) const;
  bool contains(std::string_view name) const { return find(name) != end(); }

  NodePtr& operator[](std::string_view name);
  // An existing entry of the same name stays. Adding names in sorted order is fastest.
  void emplace(std::string_view name, NodePtr node);
  void emplace_hint(const_iterator /*hint*/, std::string_view name, NodePtr node) {
    emplace(name, std::move(node));
  }
  void insert(const_iterator first, const_iterator last);
  void erase(std::string_view name);
  // Frees the room that was reserved for further entries. Call this after adding all entries in sorted order.
  void shrink_to_fit();

  // Nodes are compared by address.
  bool operator==(const DirectoryEntries& other) const;

  // Visits, in sorted order, each name whose node has another address in `after`. A node is null if its map
  // lacks the name. The chunks that both maps share are skipped unread.
  using ChangeVisitor =
      std::function<void(const std::string& name, const NodePtr& before, const NodePtr& after)>;
  void for_each_change(const DirectoryEntries& after, const ChangeVisitor& visit) const;

 private:
  // Where a name is, or where the name would be inserted.
  struct Position {
    size_t chunk = 0;
    size_t offset = 0;
    bool is_found = false;
  };

  Position locate(std::string_view name) const;
  Chunk& writable_chunk(size_t index);
  NodePtr& insert_at(Position position, std::string_view name);

  OutOfLine<std::vector<ChunkPtr>> chunks_;
};

}  // namespace slipway::image
