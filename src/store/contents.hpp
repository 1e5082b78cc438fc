#pragma once

// Content-addressed storage for the bytes of regular files. A "content" is the bytes of a file, and is stored
// once, under its digest, however many files have those bytes.
//
//   small content   is a row of the "index", an SQLite table, where it costs no inode and no fsync
//   large content   is an "object": a file that an overlay can read in place
//
// The index records the modification time of each object. An object whose time has changed is hashed again
// before use, and is removed if the digest is wrong.

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/units.hpp"
#include "image/content.hpp"
#include "image/tree.hpp"
#include "store/duplicates.hpp"
#include "store/index.hpp"
#include "store/record_queue.hpp"

namespace slipway::store {

// The digest and the size of each content.
using ContentList = std::vector<std::pair<Digest, uint64_t>>;

// The distinct contents of a tree's non-empty files, in the order of the files' paths.
ContentList contents_of(const image::Node& tree);

// Thread-safe. Functions take a content's size as well as its digest, since the size says where to look.
class ContentStore final : public image::ContentSource, public image::ContentSink {
 public:
  // Content of at least this size is an object. The value is part of the store's format.
  static constexpr uint64_t kLargeSize = 16 * kKiB;
  // The subdirectory of directory() that has the objects. directory() is the lowest layer of overlays, so
  // the name must clash with no file of an image.
  static constexpr std::string_view kObjects = ".slipway-objects";

  ContentStore(fs::path directory, Index& index, Lease& lease);

  const fs::path& directory() const { return directory_; }
  // The path of an object, relative to directory().
  static std::string object_name(const Digest& content);

  // Adding content.

  Digest add(Reader& data, uint64_t size) override;
  Digest add(std::string_view data);
  // Adds content whose digest is known. `write` must write exactly that content, and may not be called at
  // all.
  void add_known(const Digest& content, uint64_t size, const std::function<void(Writer&)>& write);
  // Adds a file's content, by a hard link if the content is large and new.
  // The file must be on the store's file system, and must never change again.
  Digest adopt(const fs::path& file, uint64_t size);
  // An adopted file keeps its mtime, which is years old if a package manager has set it. This function gives
  // such objects the present time, so that a cleaner of old files spares them. The files that were adopted
  // get that time too, so they must no longer be needed.
  void renew_adopted_objects();
  // Additions reach the index in batches. Call flush() before writing a record that refers to added content.
  void flush() { records_.flush(); }

  // Checking content.

  // Whether the content is present and intact. Marks the content as in use, so that gc keeps it.
  bool has(const Digest& content, uint64_t size);
  // Like has(), but faster for many contents. May miss content that has not been flushed.
  std::vector<bool> has_all(const ContentList& contents);
  // Hashes the content even if nothing suggests damage. Removes the content and returns false if it is bad.
  bool verify(const Digest& content, uint64_t size);
  // Throws unless the objects of all large files in `tree` are present and intact.
  void require_objects(const image::Node& tree);

  // Whether a caller has needed content that was missing or damaged.
  bool found_damage() const { return found_damage_; }
  // Sets found_damage(), for damage to a copy of stored content.
  void note_damage() { found_damage_ = true; }
  // Returns found_damage(), and resets it.
  bool take_damage() { return found_damage_.exchange(false); }

  // Fetching content lazily. Content may stay in a shared cache (--cache-from) until a caller
  // needs the bytes.

  // Adds to the store as much of a tree's missing content as it can fetch.
  using Supplier = std::function<void(const image::Node& tree)>;
  // Not thread-safe.
  void set_supplier(Supplier supplier) { supplier_ = std::move(supplier); }
  bool has_supplier() const { return supplier_ != nullptr; }
  // Fetches all missing content of a tree at once, which is faster than fetching file by file.
  // Throws if any content stays missing. Does nothing if there is no supplier.
  void gather(const image::Node& tree);

  // Reading content. These functions ask the supplier for missing content, and throw ErrorKind::DamagedData
  // if the content cannot be had.

  void read(const Digest& content, uint64_t size, uint64_t offset, std::span<char> buffer) override;
  // Reads all the small contents in a single transaction.
  void read_batch(const std::vector<Reading>& readings) override;
  std::string read_all(const Digest& content, uint64_t size);
  void copy_to(const Digest& content, uint64_t size, const Fd& file) override;
  std::unique_ptr<Reader> open(const Digest& content, uint64_t size);
  // Like open(), but hashes the content first, as read_all() does.
  std::unique_ptr<Reader> open_verified(const Digest& content, uint64_t size);
  // Returns a descriptor for use with read_at().
  Fd open_file(const Digest& content, uint64_t size);

 private:
  fs::path object_path(const Digest& content) const { return directory_ / object_name(content); }

  // contents.cpp
  fs::path prepare_object_path(const Digest& content) const;
  Digest add_object(Reader& data, uint64_t size);
  void commit_object(AtomicFile& file, const Digest& content);
  void queue_record(const Digest& content, std::string value) { records_.add(content, std::move(value)); }
  std::optional<std::string> find_record(const Digest& content) { return records_.find(content); }
  bool has_object(const Digest& content, uint64_t size, std::optional<std::string> recorded_mtime = {});
  bool verify_object(const Digest& content);

  // contents_read.cpp
  bool fetch_from_supplier(const Digest& content, uint64_t size);
  Fd open_object(const Digest& content, uint64_t size);
  std::string read_small(const Digest& content, uint64_t size);
  // Sets found_damage(), and returns the error to throw.
  Error report_damage(const Digest& content);

  fs::path directory_;
  Index& index_;
  Lease& lease_;
  RecordQueue records_{index_, lease_};
  Supplier supplier_;
  DuplicateDetector duplicates_;
  std::atomic<bool> found_damage_ = false;

  std::mutex mutex_;  // guards the member below
  ContentList old_looking_objects_;
};

}  // namespace slipway::store
