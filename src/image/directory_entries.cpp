// Implements the sorted map of a directory's entries, whose copies share "chunks": short runs of entries.

#include "image/directory_entries.hpp"

#include <algorithm>

namespace slipway::image {
namespace {

// A changed copy of a directory costs one chunk, and a pointer for every other chunk.
// This size keeps the sum near 10 kB for directories of tens of thousands of entries.
constexpr size_t kMostEntriesInChunk = 128;

}  // namespace

size_t DirectoryEntries::size() const {
  size_t count = 0;
  for (const ChunkPtr& chunk : *chunks_) count += chunk->size();
  return count;
}

DirectoryEntries::const_iterator DirectoryEntries::find(std::string_view name) const {
  const Position position = locate(name);
  if (!position.is_found) return end();
  return {&(*chunks_)[position.chunk], position.offset};
}

NodePtr& DirectoryEntries::operator[](std::string_view name) {
  const Position position = locate(name);
  if (!position.is_found) return insert_at(position, name);
  return writable_chunk(position.chunk)[position.offset].second;
}

void DirectoryEntries::emplace(std::string_view name, NodePtr node) {
  const Position position = locate(name);
  if (!position.is_found) insert_at(position, name) = std::move(node);
}

void DirectoryEntries::insert(const_iterator first, const_iterator last) {
  for (; first != last; ++first) emplace(first->first, first->second);
}

void DirectoryEntries::erase(std::string_view name) {
  const Position position = locate(name);
  if (!position.is_found) return;

  Chunk& chunk = writable_chunk(position.chunk);
  chunk.erase(chunk.begin() + static_cast<std::ptrdiff_t>(position.offset));
  if (!chunk.empty()) return;
  std::vector<ChunkPtr>& chunks = chunks_.edit();
  chunks.erase(chunks.begin() + static_cast<std::ptrdiff_t>(position.chunk));
}

void DirectoryEntries::shrink_to_fit() {
  if (!empty()) writable_chunk(chunks_->size() - 1).shrink_to_fit();
}

bool DirectoryEntries::operator==(const DirectoryEntries& other) const {
  return std::equal(begin(), end(), other.begin(), other.end());
}

void DirectoryEntries::for_each_change(const DirectoryEntries& after, const ChangeVisitor& visit) const {
  const_iterator old_entry = begin();
  const_iterator new_entry = after.begin();
  while (old_entry != end() && new_entry != after.end()) {
    const bool is_in_shared_chunk =
        *old_entry.chunk_ == *new_entry.chunk_ && old_entry.offset_ == new_entry.offset_;
    if (is_in_shared_chunk) {
      old_entry.skip_chunk();
      new_entry.skip_chunk();
    } else if (old_entry->first < new_entry->first) {
      visit(old_entry->first, old_entry->second, nullptr);
      ++old_entry;
    } else if (new_entry->first < old_entry->first) {
      visit(new_entry->first, nullptr, new_entry->second);
      ++new_entry;
    } else {
      if (old_entry->second != new_entry->second)
        visit(new_entry->first, old_entry->second, new_entry->second);
      ++old_entry;
      ++new_entry;
    }
  }
  for (; old_entry != end(); ++old_entry) visit(old_entry->first, old_entry->second, nullptr);
  for (; new_entry != after.end(); ++new_entry) visit(new_entry->first, nullptr, new_entry->second);
}

DirectoryEntries::Position DirectoryEntries::locate(std::string_view name) const {
  const std::vector<ChunkPtr>& chunks = *chunks_;
  if (chunks.empty()) return {};
  if (chunks.back()->back().first < name)
    return {.chunk = chunks.size() - 1, .offset = chunks.back()->size()};

  const auto is_before_name = [&](const Entry& entry) { return entry.first < name; };
  const auto ends_before_name = [&](const ChunkPtr& chunk) { return is_before_name(chunk->back()); };
  const auto chunk = std::partition_point(chunks.begin(), chunks.end(), ends_before_name);
  const auto entry = std::partition_point((*chunk)->begin(), (*chunk)->end(), is_before_name);
  return {.chunk = static_cast<size_t>(chunk - chunks.begin()),
          .offset = static_cast<size_t>(entry - (*chunk)->begin()),
          .is_found = entry->first == name};
}

DirectoryEntries::Chunk& DirectoryEntries::writable_chunk(size_t index) {
  ChunkPtr& chunk = chunks_.edit()[index];
  if (chunk.use_count() > 1) chunk = std::make_shared<Chunk>(*chunk);
  return *chunk;
}

NodePtr& DirectoryEntries::insert_at(Position position, std::string_view name) {
  std::vector<ChunkPtr>& chunks = chunks_.edit();
  // A name after a full last chunk starts a new chunk, so a directory that is read in order has full chunks.
  if (chunks.empty() || position.offset == kMostEntriesInChunk) {
    chunks.push_back(std::make_shared<Chunk>());
    return chunks.back()->emplace_back(name, nullptr).second;
  }

  Chunk& chunk = writable_chunk(position.chunk);
  if (chunk.size() < kMostEntriesInChunk) {
    return chunk.emplace(chunk.begin() + static_cast<std::ptrdiff_t>(position.offset), name, nullptr)->second;
  }

  const auto middle = chunk.begin() + kMostEntriesInChunk / 2;
  auto second_half =
      std::make_shared<Chunk>(std::make_move_iterator(middle), std::make_move_iterator(chunk.end()));
  chunk.erase(middle, chunk.end());
  chunks.insert(chunks.begin() + static_cast<std::ptrdiff_t>(position.chunk) + 1, std::move(second_half));
  return insert_at(locate(name), name);
}

}  // namespace slipway::image
