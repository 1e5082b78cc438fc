// Implements the "index", the SQLite key-value table in which Slipway records cached steps, layers and small
// files. Each record has a serial number. After a reboot, records newer than the last sync() or checkpoint()
// are dropped, since a power cut may have lost the files that they refer to.

#include "store/index.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "image/compression.hpp"
#include "store/database.hpp"

namespace slipway::store {
namespace {

// How long a statement waits for other processes' transactions before it fails.
constexpr int kBusyTimeoutMs = 10 * 60 * 1000;
// Readers in other processes may keep the write-ahead log in use. shrink() waits only briefly for them.
constexpr int kShrinkBusyTimeoutMs = 1000;
// Erasures are split into transactions of this size, since a full disk has little room for the log.
constexpr size_t kErasuresPerTransaction = 2000;

// These settings take effect only before the first table is created.
constexpr const char* kNewFileSettings = "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL";

// The log is checkpointed every 4096 pages, and the page cache takes 16384 KiB.
// `durability` has a single row: the boot id, and the highest serial number that sync() has flushed.
constexpr const char* kSchema = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  PRAGMA wal_autocheckpoint = 4096;
  PRAGMA cache_size = -16384;
  CREATE TABLE IF NOT EXISTS records (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL,
    UNIQUE (kind, key));
  CREATE TABLE IF NOT EXISTS durability (boot BLOB NOT NULL, synced INTEGER NOT NULL);
)";

// SQLite notices damage to its own structures, but not to the bytes of a value. So version 1 of the schema
// adds a checksum. Release 0.1.0 can still use the table, and writes records without a checksum.
constexpr const char* kAddChecksums =
    "ALTER TABLE records ADD COLUMN checksum INTEGER; PRAGMA user_version = 1";
// Stands for SQL's NULL in the statements below.
constexpr int64_t kNoChecksum = -1;

constexpr const char* kSelectValue = "SELECT value FROM records WHERE kind = ? AND key = ?";
constexpr const char* kSelectCheckedValue =
    "SELECT value, ifnull(checksum, -1) FROM records WHERE kind = ? AND key = ?";
constexpr const char* kSelectAllChecked =
    "SELECT kind, key, value, checksum FROM records WHERE kind != ? AND checksum IS NOT NULL";
constexpr const char* kSelectExists = "SELECT 1 FROM records WHERE kind = ? AND key = ?";
constexpr const char* kSelectKind =
    "SELECT key, iif(?2 > 0, substr(value, 1, ?2), x''), length(value) FROM records WHERE kind = ?1";
// With OR FAIL, SQLite keeps no statement journal. That journal would cost more than the insert itself, and
// a failure rolls back the whole transaction anyway.
constexpr const char* kInsertRecord =
    "INSERT OR FAIL INTO records (kind, key, value, checksum) VALUES (?, ?, ?, nullif(?, -1))";
constexpr const char* kDeleteRecord = "DELETE FROM records WHERE kind = ? AND key = ?";

int64_t kind_number(RecordKind kind) { return static_cast<int64_t>(kind); }

// Whether gc evicts records of this kind to free space.
// Such records must be "pinned" (marked as in use by this process), so that gc spares them (store/lease.hpp).
bool is_evictable(RecordKind kind) {
  switch (kind) {
    case RecordKind::Step:
    case RecordKind::Unpacked:
    case RecordKind::Layer:
    case RecordKind::Directory:
    case RecordKind::Download: return true;
    default: return false;
  }
}

// Records of these kinds need no sync(). They refer to no file, and losing them costs only a moment.
bool is_disposable(RecordKind kind) {
  return kind == RecordKind::FileDigest || kind == RecordKind::Shortcut || kind == RecordKind::Used ||
         kind == RecordKind::FileFacts;
}

// Content has no checksum, because its key is a digest that readers check.
int64_t checksum_of(RecordKind kind, std::string_view key, std::string_view value) {
  if (kind == RecordKind::Content) return kNoChecksum;
  return image::crc32(Encoder().number(kind_number(kind)).text(key).text(value).bytes());
}

std::optional<std::string> read_record(Database& database, RecordKind kind, std::string_view key) {
  if (kind == RecordKind::Content) return database.query(kSelectValue, {kind_number(kind), key});

  std::optional<std::string> value;
  database.for_each_row(kSelectCheckedValue, {kind_number(kind), key}, [&](const Database::Row& row) {
    value = row.bytes(0);
    const int64_t checksum = row.integer(1);
    if (checksum != kNoChecksum && checksum != checksum_of(kind, key, *value)) throw database.report_damage();
  });
  return value;
}

void write_record(Database& database, RecordKind kind, const Index::RecordView& record) {
  const std::optional<std::string> old_value = database.query(kSelectValue, {kind_number(kind), record.key});
  // An unchanged record must keep its serial number. With a higher number, a reboot could drop the record
  // while synced records still depend on it.
  if (old_value == record.value) return;

  if (old_value) database.query(kDeleteRecord, {kind_number(kind), record.key});
  const int64_t checksum = checksum_of(kind, record.key, record.value);
  database.query(kInsertRecord, {kind_number(kind), record.key, record.value, checksum});
}

// Clears the mtime in the record of each object that may not have reached the disk.
void distrust_unsynced_objects(Database& database) {
  std::vector<int64_t> serials;
  const auto collect_object = [&](const Database::Row& row) {
    const bool is_small_content = Digest::of(row.bytes(2)).bytes() == row.bytes(1);
    if (!is_small_content) serials.push_back(row.integer(0));
  };
  database.for_each_row(
      "SELECT serial, key, value FROM records WHERE serial > (SELECT synced FROM durability) AND +kind = ?",
      {kind_number(RecordKind::Content)}, collect_object);

  for (const int64_t serial : serials) {
    database.query("UPDATE records SET value = x'' WHERE serial = ?", {serial});
  }
}

// Makes the records up to the latest checkpoint safe to keep, and counts those records as synced.
void accept_checkpoint(Database& database) {
  const std::optional<std::string> serial_text =
      database.query("SELECT serial FROM records WHERE kind = ?", {kind_number(RecordKind::Checkpoint)});
  if (!serial_text) return;

  distrust_unsynced_objects(database);
  database.query("DELETE FROM records WHERE kind = ? AND serial > (SELECT synced FROM durability)",
                 {kind_number(RecordKind::Directory)});
  const int64_t serial = parse_number<int64_t>(*serial_text).value_or(0);
  database.query("UPDATE durability SET synced = max(synced, ?)", {serial});
}

}  // namespace

std::string current_boot() { return std::string(trim(read_file("/proc/sys/kernel/random/boot_id"))); }

Index::Index(const fs::path& file, const std::string& boot, Lease* lease) : lease_(lease) {
  // SQLite ignores the busy timeout when it first switches a file to WAL mode. So processes take turns to
  // open the index, by a lock on its directory.
  const Fd directory = Fd::open(file.parent_path(), O_RDONLY | O_DIRECTORY);
  directory.lock(LOCK_EX);

  database_ = std::make_unique<Database>(file);
  database_->set_busy_timeout(kBusyTimeoutMs);
  if (fs::file_size(file) == 0) database_->execute(kNewFileSettings);
  database_->execute(kSchema);
  if (database_->query("PRAGMA user_version") == "0") {
    database_->transaction(Database::Access::Write, [&] { database_->execute(kAddChecksums); });
  }
  drop_unsynced_records_after_reboot(boot);
}

Index::~Index() = default;

void Index::drop_unsynced_records_after_reboot(const std::string& boot) {
  if (database_->query("SELECT boot FROM durability") == boot) return;

  database_->transaction(Database::Access::Write, [&] {
    database_->query("INSERT INTO durability SELECT '', 0 WHERE NOT EXISTS (SELECT 1 FROM durability)");
    accept_checkpoint(*database_);
    database_->query("DELETE FROM records WHERE serial > (SELECT synced FROM durability)");
    database_->query("UPDATE durability SET boot = ?", {boot});
  });
}

void Index::pin(RecordKind kind, std::string_view key) {
  if (lease_ != nullptr && is_evictable(kind)) lease_->pin(kind, key);
}

std::optional<std::string> Index::get(RecordKind kind, std::string_view key) {
  pin(kind, key);
  const std::lock_guard lock(mutex_);
  return read_record(*database_, kind, key);
}

std::vector<std::optional<std::string>> Index::get_all(RecordKind kind, std::span<const std::string> keys) {
  std::vector<std::optional<std::string>> values;
  const std::lock_guard lock(mutex_);
  database_->transaction(Database::Access::Read, [&] {
    for (const std::string& key : keys) values.push_back(read_record(*database_, kind, key));
  });
  return values;
}

bool Index::has(RecordKind kind, std::string_view key) {
  pin(kind, key);
  const std::lock_guard lock(mutex_);
  return database_->query(kSelectExists, {kind_number(kind), key}).has_value();
}

void Index::for_each(RecordKind kind, size_t value_limit, const Visitor& visit) {
  const auto visit_row = [&](const Database::Row& row) {
    const std::string_view key = row.bytes(0);
    const std::string_view value = row.bytes(1);
    const uint64_t value_size = row.integer(2);
    visit(key, value, value_size);
  };
  const std::lock_guard lock(mutex_);
  database_->for_each_row(kSelectKind, {kind_number(kind), static_cast<int64_t>(value_limit)}, visit_row);
}

void Index::put(RecordKind kind, std::string_view key, std::string_view value) {
  const RecordView record{.key = key, .value = value};
  put_views(kind, {&record, 1});
}

void Index::put_all(RecordKind kind, const std::vector<Record>& records) {
  std::vector<RecordView> views;
  views.reserve(records.size());
  for (const Record& record : records) views.push_back({.key = record.key, .value = record.value});
  put_views(kind, views);
}

void Index::put_views(RecordKind kind, std::span<const RecordView> records) {
  if (records.empty()) return;
  for (const RecordView& record : records) pin(kind, record.key);

  const std::lock_guard lock(mutex_);
  database_->transaction(Database::Access::Write, [&] {
    for (const RecordView& record : records) write_record(*database_, kind, record);
  });

  if (is_disposable(kind)) return;
  has_grown_ = true;
  needs_sync_ = true;
}

void Index::erase_all(RecordKind kind, const std::vector<std::string>& keys) {
  const std::lock_guard lock(mutex_);
  for (size_t begin = 0; begin < keys.size(); begin += kErasuresPerTransaction) {
    const size_t end = std::min(keys.size(), begin + kErasuresPerTransaction);
    database_->transaction(Database::Access::Write, [&] {
      for (size_t i = begin; i < end; ++i) database_->query(kDeleteRecord, {kind_number(kind), keys[i]});
    });
  }
}

void Index::sync() {
  std::unique_lock lock(mutex_);
  if (!needs_sync_) return;
  needs_sync_ = false;
  unsynced_object_bytes_ = 0;
  const std::string serial_text = database_->query("SELECT max(serial) FROM records").value_or("");
  const int64_t highest_serial = parse_number<int64_t>(serial_text).value_or(0);
  lock.unlock();

  // Flushing can take long, so other threads may use the index meanwhile.
  const Fd directory = Fd::open(database_->file().parent_path(), O_RDONLY | O_DIRECTORY);
  if (::syncfs(directory.get()) != 0) throw os_error("flush " + directory.name());

  // With "synchronous = FULL", SQLite flushes this update before the statement returns.
  lock.lock();
  database_->execute("PRAGMA synchronous = FULL");
  database_->query("UPDATE durability SET synced = max(synced, ?)", {highest_serial});
  database_->execute("PRAGMA synchronous = NORMAL");
}

void Index::checkpoint() {
  const std::lock_guard lock(mutex_);
  database_->transaction(Database::Access::Write, [&] {
    // Only a new record gets a new serial number.
    database_->query("DELETE FROM records WHERE kind = ?", {kind_number(RecordKind::Checkpoint)});
    write_record(*database_, RecordKind::Checkpoint, {.key = "latest", .value = "1"});
  });
}

void Index::flush_erasures() {
  const std::string log_path = database_->file().string() + "-wal";
  const Fd log(::open(log_path.c_str(), O_RDONLY | O_CLOEXEC), "the index's log");
  if (log) log.sync();
}

void Index::shrink() {
  const std::lock_guard lock(mutex_);
  database_->set_busy_timeout(kShrinkBusyTimeoutMs);
  database_->try_execute("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)");
  database_->set_busy_timeout(kBusyTimeoutMs);
}

bool Index::check_integrity() {
  const std::lock_guard lock(mutex_);
  if (database_->query("PRAGMA integrity_check") != "ok") database_->mark_damaged();

  const auto check_row = [&](const Database::Row& row) {
    const auto kind = static_cast<RecordKind>(row.integer(0));
    if (row.integer(3) != checksum_of(kind, row.bytes(1), row.bytes(2))) database_->mark_damaged();
  };
  database_->for_each_row(kSelectAllChecked, {kind_number(RecordKind::Content)}, check_row);
  return !database_->is_marked_damaged();
}

}  // namespace slipway::store
