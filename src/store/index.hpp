#pragma once

// The "index": the SQLite key-value table in which the store, Slipway's local data directory, records
// cached steps, layers and small files. A record is a small value under a kind and a key. store/kind.hpp
// lists the kinds.
//
// Crash safety. A record may refer to files that were written just before the record, and that are still only
// in the page cache. An fsync for each record would cost more than a small step does. Instead, each record
// has a serial number, and sync() flushes the file system once and stores the highest serial number so far.
//   - A killed process loses nothing, since the kernel still has the files.
//   - After a reboot, records above the stored serial number are dropped, since their files may be lost.
//
// A flush of gigabytes keeps the user waiting, although the files can be checked against their digests later.
// So checkpoint() flushes nothing, and only marks the records so far as worth keeping after a reboot. Of
// those records, only two kinds vouch for the bytes of a file, and both lose that power at the reboot:
//   - The record of an "object" (the file of a large content) loses its mtime, so the object is hashed before
//     its next use.
//   - The record of an overlay's lower directory is dropped, so the directory is written again.

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "store/lease.hpp"

namespace slipway::store {

class Database;

// The kernel's boot id, which changes at every reboot.
std::string current_boot();

// Thread-safe. Several processes may have the same index open.
class Index {
 public:
  struct Record {
    std::string key;
    std::string value;
  };
  struct RecordView {
    std::string_view key;
    std::string_view value;
  };

  // `boot` is the current boot id. With a `lease`, the records that gc can evict are pinned (marked as in
  // use) whenever they are looked up or written.
  Index(const fs::path& file, const std::string& boot, Lease* lease = nullptr);
  ~Index();

  // Throws ErrorKind::DamagedData if the record's checksum is wrong.
  std::optional<std::string> get(RecordKind kind, std::string_view key);
  // Reads many records in one transaction, which is several times as fast as get().
  // Pins nothing, so it must not be used for the kinds that get() pins.
  std::vector<std::optional<std::string>> get_all(RecordKind kind, std::span<const std::string> keys);
  bool has(RecordKind kind, std::string_view key);

  // `value` may be cut short. `value_size` is the size of the whole value.
  using Visitor = std::function<void(std::string_view key, std::string_view value, uint64_t value_size)>;
  // Visits every record of a kind, reading at most `value_limit` bytes of each value.
  // `visit` must not use the index.
  void for_each(RecordKind kind, size_t value_limit, const Visitor& visit);

  void put(RecordKind kind, std::string_view key, std::string_view value);
  // Writes all the records, or none.
  void put_all(RecordKind kind, const std::vector<Record>& records);
  // Like put_all(), for a caller that keeps the bytes elsewhere.
  void put_views(RecordKind kind, std::span<const RecordView> records);
  void erase(RecordKind kind, std::string_view key) { erase_all(kind, {std::string(key)}); }
  void erase_all(RecordKind kind, const std::vector<std::string>& keys);

  // Makes all records so far, and the files that they refer to, survive a power cut.
  // Costs nothing if this process has written no such record since the last call.
  void sync();
  // Makes all records so far survive a reboot, and waits for no disk. After a power cut, the records may be
  // gone, or may refer to content that turns out to be missing.
  void checkpoint();
  // Reports that this process has added an object of this size, which is not flushed yet.
  void note_unsynced_object(uint64_t size) { unsynced_object_bytes_ += size; }
  // The total size of the objects that were reported since the last sync().
  uint64_t unsynced_object_bytes() const { return unsynced_object_bytes_; }
  // Makes all erasures so far survive a power cut.
  void flush_erasures();

  // Whether this process has written a record that may refer to files, or has called note_growth().
  bool has_grown() const { return has_grown_; }
  // Reports that this process has added files to the store that need no record.
  void note_growth() { has_grown_ = true; }
  // Returns the database's free pages to the file system.
  void shrink();

  // Runs SQLite's integrity check, and tests every checksum. Returns false if the index is damaged, in which
  // case the next process that opens the store while no other process uses it starts with an empty index.
  bool check_integrity();

 private:
  void drop_unsynced_records_after_reboot(const std::string& boot);
  void pin(RecordKind kind, std::string_view key);

  Lease* lease_;
  std::atomic<bool> has_grown_ = false;
  std::atomic<uint64_t> unsynced_object_bytes_ = 0;

  std::mutex mutex_;  // guards the two members below
  std::unique_ptr<Database> database_;
  bool needs_sync_ = false;
};

}  // namespace slipway::store
