// Reads file content, by digest, from Slipway's local storage. Small content is a row of the "index", an
// SQLite table, and large content is a file, called an "object". Missing content is requested from the
// "supplier", a callback that downloads from the caches of --cache-from.

#include <fcntl.h>
#include <sys/mman.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "store/contents.hpp"
#include "store/open_if_exists.hpp"
#include "store/sparse.hpp"

namespace slipway::store {
namespace {

// Fills the reading's buffer from a row of the index. Returns false if the row is missing or damaged.
bool read_from_row(const std::optional<std::string>& row, const image::ContentSource::Reading& reading) {
  const bool is_intact = row && row->size() == reading.size && Digest::of(*row) == reading.content;
  if (!is_intact) return false;
  const size_t count = row->copy(reading.buffer.data(), reading.buffer.size(), reading.offset);
  return count == reading.buffer.size();
}

}  // namespace

Error ContentStore::report_damage(const Digest& content) {
  found_damage_ = true;
  return Error(Fault::Host, "the store's content " + content.str() + " is missing or damaged")
      .kind(ErrorKind::DamagedData)
      .remedy("run slipway gc --verify; the affected layers and steps are then fetched or built again");
}

void ContentStore::gather(const image::Node& tree) {
  if (!supplier_) return;
  supplier_(tree);
  flush();

  const ContentList contents = contents_of(tree);
  const std::vector<bool> is_present = has_all(contents);
  for (size_t i = 0; i < contents.size(); ++i) {
    const auto& [content, size] = contents[i];
    if (!is_present[i]) throw report_damage(content);
  }
}

// Returns whether the store has the content afterwards.
bool ContentStore::fetch_from_supplier(const Digest& content, uint64_t size) {
  if (!supplier_) return false;
  const image::Node file{.info = {.type = image::FileType::Regular, .size = size, .content = content}};
  supplier_(file);
  return has(content, size);
}

void ContentStore::require_objects(const image::Node& tree) {
  const image::FileInfo& info = tree.info;
  if (info.size >= kLargeSize && !has_object(info.content, info.size)) throw report_damage(info.content);
  for (const auto& [name, child] : tree.children) require_objects(*child);
}

Fd ContentStore::open_object(const Digest& content, uint64_t size) {
  const bool is_present = has_object(content, size) || fetch_from_supplier(content, size);
  if (!is_present) throw report_damage(content);

  std::optional<Fd> object = open_if_exists(object_path(content));
  if (!object) throw report_damage(content);
  return std::move(*object);
}

// A row has no mtime that could reveal damage, so small content is hashed at every read.
std::string ContentStore::read_small(const Digest& content, uint64_t size) {
  if (size == 0) return {};
  std::optional<std::string> bytes = find_record(content);
  if (!bytes && fetch_from_supplier(content, size)) bytes = find_record(content);
  if (bytes && Digest::of(*bytes) == content) return std::move(*bytes);

  verify(content, size);  // removes the damaged row
  throw report_damage(content);
}

void ContentStore::read(const Digest& content, uint64_t size, uint64_t offset, std::span<char> buffer) {
  size_t count = 0;
  if (size < kLargeSize) {
    count = read_small(content, size).copy(buffer.data(), buffer.size(), offset);
  } else {
    count = open_object(content, size).read_at(buffer, offset);
  }
  if (count != buffer.size()) throw report_damage(content);
}

void ContentStore::read_batch(const std::vector<Reading>& readings) {
  std::vector<std::string> small_keys;
  for (const Reading& reading : readings) {
    if (reading.size < kLargeSize) small_keys.emplace_back(reading.content.bytes());
  }
  std::vector<std::optional<std::string>> rows;
  if (!small_keys.empty()) rows = index_.get_all(RecordKind::Content, small_keys);

  size_t next_row = 0;
  for (const Reading& reading : readings) {
    if (reading.size < kLargeSize) {
      const std::optional<std::string>& row = rows[next_row];
      ++next_row;
      if (read_from_row(row, reading)) continue;
    }
    // The content is large, or its row is still queued, not yet fetched, or damaged.
    read(reading.content, reading.size, reading.offset, reading.buffer);
  }
}

std::string ContentStore::read_all(const Digest& content, uint64_t size) {
  std::string bytes(size, '\0');
  read(content, size, 0, bytes);

  // read() has hashed small content, but has checked only the mtime of an object.
  const bool looks_damaged = size >= kLargeSize && Digest::of(bytes) != content;
  if (looks_damaged && !verify(content, size)) throw report_damage(content);
  return bytes;
}

void ContentStore::copy_to(const Digest& content, uint64_t size, const Fd& file) {
  if (size < kLargeSize) {
    file.write(read_small(content, size));
  } else {
    clone_sparse_file(open_object(content, size), file);
  }
}

std::unique_ptr<Reader> ContentStore::open(const Digest& content, uint64_t size) {
  if (size < kLargeSize) return std::make_unique<StringReader>(read_small(content, size));
  return std::make_unique<FileReader>(open_object(content, size));
}

std::unique_ptr<Reader> ContentStore::open_verified(const Digest& content, uint64_t size) {
  // open() hashes small content, but checks only the mtime of an object.
  const bool looks_damaged = size >= kLargeSize && HashingReader(*open(content, size)).finish() != content;
  if (looks_damaged && !verify(content, size)) throw report_damage(content);
  return open(content, size);
}

Fd ContentStore::open_file(const Digest& content, uint64_t size) {
  if (size >= kLargeSize) return open_object(content, size);

  // Small content has no file on the disk, so the caller gets a file in memory.
  Fd file(::memfd_create("content", MFD_CLOEXEC), "a small file");
  file.write(read_all(content, size));
  return file;
}

}  // namespace slipway::store
