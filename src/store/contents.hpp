#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "base/error.hpp"
#include "base/units.hpp"
#include "image/content.hpp"
#include "image/tree.hpp"
#include "store/index.hpp"
#include "store/repeats.hpp"

namespace slipway::store {

using ContentList = std::vector<std::pair<Digest, uint64_t>>;  // with sizes
// Those that are not empty, once each, in the order of the paths.
ContentList contents_of(const image::Node& tree);

// The bytes of every regular file, once each, by digest. Large ones are files in objects/, which an overlay
// can read in place. Small ones are rows of the index, where they cost no inode and no flush of their own.
//
// The index has the time of each large one. One whose time differs is hashed again, and dropped if it is bad.
class ContentStore final : public image::ContentSource, public image::ContentSink {
 public:
  static constexpr uint64_t kLargeSize = 16 * kKiB;  // part of the store's format
  // A name that no image has a use for, since directory() is the lowest layer of overlays.
  static constexpr std::string_view kObjects = ".slipway-objects";

  ContentStore(fs::path directory, Index& index, Lease& lease);

  Digest add(Reader& data, uint64_t size) override;
  Digest add(std::string_view data);
  // Adds a file of the store's file system that will never change again, by a link if it is large and new.
  Digest adopt(const fs::path& file, uint64_t size);
  // Additions are recorded in batches: call this before recording anything that names them.
  void flush();

  bool has(const Digest& content, uint64_t size);
  // Faster for many; it may miss one that was added a moment ago.
  std::vector<bool> has_all(const ContentList& contents);
  // The same, by hashing it in any case.
  bool verify(const Digest& content, uint64_t size);
  // Content may be elsewhere until it is needed. The supplier adds what it can of a tree's. Set it while no
  // other thread uses this.
  void set_supplier(std::function<void(const image::Node&)> supplier) { supplier_ = std::move(supplier); }
  bool has_supplier() const { return supplier_ != nullptr; }
  // Asks it for all of a tree at once, which is faster than file by file. Throws if any stays missing.
  void gather(const image::Node& tree);
  // Throws unless all the large files of a tree are sound.
  void require(const image::Node& tree);
  // Whether something that was needed was missing or damaged.
  bool found_damage() const { return found_damage_; }
  bool take_damage() { return found_damage_.exchange(false); }
  void read(const Digest& content, uint64_t size, uint64_t offset, std::span<char> buffer) override;
  void read_each(const std::vector<Reading>& readings) override;  // the small ones in one transaction
  void copy_to(const Digest& content, uint64_t size, const Fd& file) override;
  std::string read_all(const Digest& content, uint64_t size);
  Fd open_file(const Digest& content, uint64_t size);  // to read at any offset
  std::unique_ptr<Reader> open(const Digest& content, uint64_t size);

  const fs::path& directory() const { return directory_; }
  // Where large content lies, below directory(). All of it is in kObjects.
  static std::string object_name(const Digest& content);

 private:
  Digest add_object(Reader& data, uint64_t size);
  void remember(const Digest& content, std::string bytes);
  void remember_object(const Digest& content);
  void flush_locked();
  std::optional<std::string> record_of(const Digest& content);
  bool has_object(const Digest& content, uint64_t size, std::optional<std::string> time = {});
  bool is_supplied(const Digest& content, uint64_t size);
  Error damaged(const Digest& content);
  fs::path new_object_path(const Digest& content) const;
  Fd open_object(const Digest& content, uint64_t size);
  std::string read_small(const Digest& content, uint64_t size);

  fs::path directory_;
  Index& index_;
  Lease& lease_;
  std::function<void(const image::Node&)> supplier_;
  Repeats repeats_;
  std::atomic<bool> found_damage_ = false;
  std::mutex mutex_;
  std::map<Digest, std::string> pending_;
  size_t pending_bytes_ = 0;
};

}  // namespace slipway::store
