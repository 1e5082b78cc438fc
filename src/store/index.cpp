#include "store/index.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <variant>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::store {
namespace {

constexpr const char* kSchema = R"(
  PRAGMA page_size = 16384;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  PRAGMA wal_autocheckpoint = 4096;
  PRAGMA cache_size = -16384;
  CREATE TABLE IF NOT EXISTS records (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL,
    UNIQUE (kind, key));
  CREATE TABLE IF NOT EXISTS durability (boot BLOB NOT NULL, synced INTEGER NOT NULL);
)";

// An unchanged record keeps its serial: flushed records may depend on it.
constexpr const char* kPut = R"(
  INSERT OR REPLACE INTO records (kind, key, value) SELECT ?1, ?2, ?3
  WHERE NOT EXISTS (SELECT 1 FROM records WHERE kind = ?1 AND key = ?2 AND value = ?3))";

int64_t number(Kind kind) { return static_cast<int64_t>(kind); }

}  // namespace

struct Index::Database {
  using Parameter = std::variant<int64_t, std::string_view>;

  fs::path file;
  std::mutex mutex;
  bool unsynced = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection{nullptr, sqlite3_close};
  std::map<const char*, std::shared_ptr<sqlite3_stmt>> statements;

  void check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
    if (code == SQLITE_FULL) throw os_error("write " + file.string(), ENOSPC);
    throw Error(Fault::Host, "cannot use " + file.string() + ": " + sqlite3_errstr(code))
        .remedy(code == SQLITE_CORRUPT || code == SQLITE_NOTADB
                    ? "remove " + file.parent_path().string() + "; images stay, and steps will run again"
                    : "check that the store is on a local disk with free space");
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
  void transaction(const Work& work) {
    execute("BEGIN IMMEDIATE");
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

Index::Index(const fs::path& file, const std::string& boot) : database_(std::make_unique<Database>()) {
  Database& db = *database_;
  db.file = file;
  // SQLite does not wait for others when it first switches to a write-ahead log, so they open one at a time.
  const Fd opening = Fd::open(file.parent_path(), O_RDONLY | O_DIRECTORY);
  if (TEMP_FAILURE_RETRY(::flock(opening.get(), LOCK_EX)) != 0) throw os_error("lock " + opening.name());

  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(file.c_str(), &connection,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  db.connection.reset(connection);
  db.check(code);
  constexpr int kPatienceMs = 10 * 60 * 1000;
  sqlite3_busy_timeout(connection, kPatienceMs);
  db.execute(kSchema);

  if (db.query("SELECT boot FROM durability") == boot) return;
  db.transaction([&] {
    db.query("INSERT INTO durability SELECT '', 0 WHERE NOT EXISTS (SELECT 1 FROM durability)");
    db.query("DELETE FROM records WHERE serial > (SELECT synced FROM durability)");
    db.query("UPDATE durability SET boot = ?", {boot});
  });
}

Index::~Index() = default;

std::optional<std::string> Index::get(Kind kind, std::string_view key) {
  const std::lock_guard lock(database_->mutex);
  return database_->query("SELECT value FROM records WHERE kind = ? AND key = ?", {number(kind), key});
}

bool Index::has(Kind kind, std::string_view key) {
  const std::lock_guard lock(database_->mutex);
  return database_->query("SELECT 1 FROM records WHERE kind = ? AND key = ?", {number(kind), key})
      .has_value();
}

void Index::put(Kind kind, std::string_view key, std::string_view value) {
  put_all(kind, {{std::string(key), std::string(value)}});
}

void Index::put_all(Kind kind, const std::vector<Record>& records) {
  if (records.empty()) return;
  Database& db = *database_;
  const std::lock_guard lock(db.mutex);
  db.transaction([&] {
    for (const auto& record : records) db.query(kPut, {number(kind), record.key, record.value});
  });
  // These two name no file, and losing them costs only a moment.
  if (kind != Kind::FileDigest && kind != Kind::Shortcut) db.unsynced = true;
}

void Index::erase(Kind kind, std::string_view key) {
  const std::lock_guard lock(database_->mutex);
  database_->query("DELETE FROM records WHERE kind = ? AND key = ?", {number(kind), key});
}

void Index::sync() {
  Database& db = *database_;
  std::unique_lock lock(db.mutex);
  if (!std::exchange(db.unsynced, false)) return;
  const int64_t reached =
      parse_number<int64_t>(db.query("SELECT max(serial) FROM records").value_or("")).value_or(0);
  lock.unlock();

  const Fd folder = Fd::open(db.file.parent_path(), O_RDONLY | O_DIRECTORY);
  if (::syncfs(folder.get()) != 0) throw os_error("flush " + folder.name());

  lock.lock();
  db.execute("PRAGMA synchronous = FULL");
  db.query("UPDATE durability SET synced = max(synced, ?)", {reached});
  db.execute("PRAGMA synchronous = NORMAL");
}

}  // namespace slipway::store
