#pragma once

// The store's memory: small values by kind and key, in SQLite. Safe across threads and processes.
//
// A record may name files that were written just before it and are not on the disk yet. Flushing them for
// each record would cost more than a small step does, so records are numbered instead, and `sync` flushes the
// file system once and notes the number reached. A killed process loses nothing, since the kernel still has
// the files. After a restart of the machine, records above the noted number are dropped.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "store/lease.hpp"

namespace slipway::store {

// Names the current run of the kernel.
std::string current_boot();

class Index {
 public:
  struct Record {
    std::string key;
    std::string value;
  };

  // Records that name files are pinned as they are asked for or put.
  Index(const fs::path& file, const std::string& boot, Lease* lease = nullptr);
  ~Index();

  std::optional<std::string> get(RecordKind kind, std::string_view key);
  // In one transaction, which is several times as fast. Only for kinds that are not pinned here.
  std::vector<std::optional<std::string>> get_all(RecordKind kind, std::span<const std::string> keys);
  bool has(RecordKind kind, std::string_view key);
  void put(RecordKind kind, std::string_view key, std::string_view value);
  void put_all(RecordKind kind, const std::vector<Record>& records);  // all or none
  void erase(RecordKind kind, std::string_view key) { erase_all(kind, {std::string(key)}); }
  void erase_all(RecordKind kind, const std::vector<std::string>& keys);
  // Each record of a kind, with its value's first `bytes` and its whole size. `visit` must not use the index.
  void for_each(RecordKind kind, size_t bytes,
                const std::function<void(std::string_view, std::string_view, uint64_t)>& visit);
  // Whether this process has added a record that names files.
  bool has_grown() const;
  // Makes what has been erased stay so after a power cut.
  void flush_erasures();
  // Gives free pages back to the disk, and tells whether the file is sound.
  void shrink();
  bool is_sound();
  // Whether the file was found damaged. The next process that has the store to itself then starts a new one.
  bool is_damaged() const;
  static void discard_if_damaged(const fs::path& file);

  // Makes every record so far, and the files that it names, survive a power cut. Free if this process wrote
  // none.
  void sync();

 private:
  struct Database;
  void pin(RecordKind kind, std::string_view key);

  std::unique_ptr<Database> database_;
  Lease* lease_;
};

}  // namespace slipway::store
