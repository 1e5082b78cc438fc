#include "store/index.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <variant>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::store {
namespace {

constexpr int kPatienceMs = 10 * 60 * 1000;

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

constexpr const char* kGet = "SELECT value FROM records WHERE kind = ? AND key = ?";
// With OR FAIL, SQLite keeps no journal from which to undo a single statement. That would cost more than all
// the rest, and a failure undoes the whole transaction anyway.
constexpr const char* kInsert = "INSERT OR FAIL INTO records (kind, key, value) VALUES (?, ?, ?)";
constexpr const char* kErase = "DELETE FROM records WHERE kind = ? AND key = ?";

fs::path mark_of(const fs::path& file) { return file.string() + "-damaged"; }

int64_t number(RecordKind kind) { return static_cast<int64_t>(kind); }

}  // namespace

struct Index::Database {
  using Parameter = std::variant<int64_t, std::string_view>;

  fs::path file;
  std::mutex mutex;
  bool unsynced = false;
  std::atomic<bool> has_grown = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection{nullptr, sqlite3_close};
  std::map<const char*, std::shared_ptr<sqlite3_stmt>> statements;

  void check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
    if (code == SQLITE_FULL) throw os_error("write " + file.string(), ENOSPC);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
      write_file(mark_of(file), "");
      throw Error(Fault::Host, file.string() + " is damaged")
          .kind(ErrorKind::DamagedData)
          .remedy(
              "once no other command is using the store, try again; images stay, and steps will run again");
    }
    if (free_space(file.parent_path()) < kMiB) throw os_error("write " + file.string(), ENOSPC);
    throw Error(Fault::Host, "cannot use " + file.string() + ": " + sqlite3_errstr(code))
        .remedy("check that the store is on a local disk with free space");
  }

  void execute(const char* sql) const {
    check(sqlite3_exec(connection.get(), sql, nullptr, nullptr, nullptr));
  }

  // The first column of the first row. `sql` must be a literal: its address names the prepared statement.
  std::optional<std::string> query(const char* sql, std::initializer_list<Parameter> parameters = {}) {
    auto& prepared = statements[sql];
    if (!prepared) {
      sqlite3_stmt* made = nullptr;
      check(sqlite3_prepare_v2(connection.get(), sql, -1, &made, nullptr));
      prepared.reset(made, sqlite3_finalize);
    }
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared.get(), sqlite3_reset);
    int position = 0;
    for (const Parameter& parameter : parameters) {
      const auto* text = std::get_if<std::string_view>(&parameter);
      ++position;
      check(text == nullptr ? sqlite3_bind_int64(statement.get(), position, std::get<int64_t>(parameter))
                            : sqlite3_bind_blob64(statement.get(), position,
                                                  text->empty() ? "" : text->data(), text->size(), nullptr));
    }
    const int code = sqlite3_step(statement.get());
    check(code);
    if (code != SQLITE_ROW) return std::nullopt;
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement.get(), 0));
    return bytes == nullptr ? std::string() : std::string(bytes, sqlite3_column_bytes(statement.get(), 0));
  }

  template <class Work>
  void transaction(const Work& work, const char* begin = "BEGIN IMMEDIATE") {
    execute(begin);
    try {
      work();
      execute("COMMIT");
    } catch (...) {
      sqlite3_exec(connection.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }
};

std::string current_boot() { return std::string(trim(read_file("/proc/sys/kernel/random/boot_id"))); }

Index::Index(const fs::path& file, const std::string& boot, Lease* lease)
    : database_(std::make_unique<Database>()), lease_(lease) {
  Database& db = *database_;
  db.file = file;
  // SQLite does not wait for others when it first switches to a write-ahead log, so they open one at a time.
  const Fd opening = Fd::open(file.parent_path(), O_RDONLY | O_DIRECTORY);
  opening.lock(LOCK_EX);

  // Nobody can be using a file that does not start as a database does.
  if (std::string start(6, '\0');
      is_file(file) && Fd::open(file, O_RDONLY).read(start) > 0 && start != "SQLite") {
    write_file(mark_of(file), "");
    discard_if_damaged(file);
  }
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(file.c_str(), &connection,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  db.connection.reset(connection);
  db.check(code);
  sqlite3_busy_timeout(connection, kPatienceMs);
  if (fs::file_size(file) == 0) db.execute("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL");
  db.execute(kSchema);

  if (db.query("SELECT boot FROM durability") == boot) return;
  db.transaction([&] {
    db.query("INSERT INTO durability SELECT '', 0 WHERE NOT EXISTS (SELECT 1 FROM durability)");
    db.query("DELETE FROM records WHERE serial > (SELECT synced FROM durability)");
    db.query("UPDATE durability SET boot = ?", {boot});
  });
}

Index::~Index() = default;

void Index::pin(RecordKind kind, std::string_view key) {
  if (lease_ != nullptr &&
      (kind == RecordKind::Step || kind == RecordKind::Unpacked || kind == RecordKind::Layer ||
       kind == RecordKind::Directory || kind == RecordKind::Download))
    lease_->pin(kind, key);
}

std::optional<std::string> Index::get(RecordKind kind, std::string_view key) {
  pin(kind, key);
  const std::lock_guard lock(database_->mutex);
  return database_->query(kGet, {number(kind), key});
}

std::vector<std::optional<std::string>> Index::get_all(RecordKind kind, std::span<const std::string> keys) {
  std::vector<std::optional<std::string>> values;
  const auto read = [&] {
    for (const std::string& key : keys) values.push_back(database_->query(kGet, {number(kind), key}));
  };
  const std::lock_guard lock(database_->mutex);
  database_->transaction(read, "BEGIN");
  return values;
}

bool Index::has(RecordKind kind, std::string_view key) {
  pin(kind, key);
  const std::lock_guard lock(database_->mutex);
  return database_->query("SELECT 1 FROM records WHERE kind = ? AND key = ?", {number(kind), key})
      .has_value();
}

void Index::put(RecordKind kind, std::string_view key, std::string_view value) {
  put_all(kind, {{std::string(key), std::string(value)}});
}

void Index::put_all(RecordKind kind, const std::vector<Record>& records) {
  if (records.empty()) return;
  for (const Record& record : records) pin(kind, record.key);
  Database& db = *database_;
  const std::lock_guard lock(db.mutex);
  db.transaction([&] {
    for (const auto& [key, value] : records) {
      // An unchanged record keeps its serial: flushed records may depend on it.
      const std::optional<std::string> before = db.query(kGet, {number(kind), key});
      if (before == value) continue;
      if (before) db.query(kErase, {number(kind), key});
      db.query(kInsert, {number(kind), key, value});
    }
  });
  // These name no file, and losing them costs only a moment.
  if (kind != RecordKind::FileDigest && kind != RecordKind::Shortcut && kind != RecordKind::Used)
    db.unsynced = db.has_grown = true;
}

void Index::erase_all(RecordKind kind, const std::vector<std::string>& keys) {
  constexpr size_t kBatch = 2000;  // a full disk has little room for the log
  Database& db = *database_;
  const std::lock_guard lock(db.mutex);
  for (size_t first = 0; first < keys.size(); first += kBatch) {
    db.transaction([&] {
      for (size_t i = first; i < std::min(keys.size(), first + kBatch); ++i)
        db.query(kErase, {number(kind), keys[i]});
    });
  }
}

void Index::for_each(RecordKind kind, size_t bytes,
                     const std::function<void(std::string_view, std::string_view, uint64_t)>& visit) {
  Database& db = *database_;
  const std::lock_guard lock(db.mutex);
  sqlite3_stmt* made = nullptr;
  db.check(sqlite3_prepare_v2(
      db.connection.get(),
      "SELECT key, iif(?2 > 0, substr(value, 1, ?2), x''), length(value) FROM records WHERE kind = ?1", -1,
      &made, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(made, sqlite3_finalize);
  sqlite3_bind_int64(made, 1, number(kind));
  sqlite3_bind_int64(made, 2, static_cast<int64_t>(bytes));
  const auto column = [&](int nth) {
    const auto* start = static_cast<const char*>(sqlite3_column_blob(made, nth));
    return start == nullptr ? std::string_view() : std::string_view(start, sqlite3_column_bytes(made, nth));
  };
  int code = SQLITE_ROW;
  while ((code = sqlite3_step(made)) == SQLITE_ROW)
    visit(column(0), column(1), sqlite3_column_int64(made, 2));
  db.check(code);
}

bool Index::has_grown() const { return database_->has_grown; }

void Index::flush_erasures() {
  const Fd log(::open((database_->file.string() + "-wal").c_str(), O_RDONLY | O_CLOEXEC), "the index's log");
  if (log) log.sync();
}

void Index::shrink() {
  const std::lock_guard lock(database_->mutex);
  // Readers in other processes may keep the log in use, and are not waited for.
  sqlite3_busy_timeout(database_->connection.get(), 1000);
  sqlite3_exec(database_->connection.get(), "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)",
               nullptr, nullptr, nullptr);
  sqlite3_busy_timeout(database_->connection.get(), kPatienceMs);
}

bool Index::is_sound() {
  const std::lock_guard lock(database_->mutex);
  if (database_->query("PRAGMA integrity_check") != "ok") write_file(mark_of(database_->file), "");
  return !is_damaged();
}

bool Index::is_damaged() const { return is_file(mark_of(database_->file)); }

void Index::discard_if_damaged(const fs::path& file) {
  if (!is_file(mark_of(file))) return;
  for (const char* suffix : {"", "-wal", "-shm", "-damaged"}) fs::remove(file.string() + suffix);
}

void Index::sync() {
  Database& db = *database_;
  std::unique_lock lock(db.mutex);
  if (!std::exchange(db.unsynced, false)) return;
  const int64_t reached =
      parse_number<int64_t>(db.query("SELECT max(serial) FROM records").value_or("")).value_or(0);
  lock.unlock();

  const Fd directory = Fd::open(db.file.parent_path(), O_RDONLY | O_DIRECTORY);
  if (::syncfs(directory.get()) != 0) throw os_error("flush " + directory.name());

  lock.lock();
  db.execute("PRAGMA synchronous = FULL");
  db.query("UPDATE durability SET synced = max(synced, ?)", {reached});
  db.execute("PRAGMA synchronous = NORMAL");
}

}  // namespace slipway::store
