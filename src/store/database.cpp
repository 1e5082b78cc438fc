// Runs SQL on an SQLite connection, caches the prepared statements, and turns SQLite's failures into Errors.
// A corrupt database gets a marker file, FILE-damaged, so that it can be deleted once no process has it open.

#include "store/database.hpp"

#include <fcntl.h>
#include <sqlite3.h>

#include "base/error.hpp"
#include "base/files.hpp"

namespace slipway::store {
namespace {

// With less free space than this, any failure of SQLite is reported as a full disk.
constexpr uint64_t kFreeSpaceOfFullDisk = kMiB;

fs::path damage_marker_of(const fs::path& database) { return database.string() + "-damaged"; }

// False for a missing or empty file, which SQLite turns into a new database.
bool has_wrong_magic(const fs::path& file) {
  if (!is_file(file)) return false;
  constexpr std::string_view kSqliteMagic = "SQLite";
  std::string start(kSqliteMagic.size(), '\0');
  const size_t count = Fd::open(file, O_RDONLY).read(start);
  return count > 0 && start != kSqliteMagic;
}

uint64_t read_big_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

// Whether the file is shorter than its header says. SQLite would read the missing end of a page as zeros.
bool is_truncated_database(const fs::path& file) {
  // The places of two fields in the header of SQLite's file format.
  constexpr size_t kPageSizeOffset = 16;
  constexpr size_t kPageCountOffset = 28;

  // After a kill, the write-ahead log may have the pages that the file lacks.
  if (!is_file(file) || is_file(file.string() + "-wal")) return false;
  const Fd opened = Fd::open(file, O_RDONLY);
  std::string header(kPageCountOffset + sizeof(uint32_t), '\0');
  if (opened.read_at(header, 0) < header.size()) return true;

  const uint64_t page_size = read_big_endian(header.substr(kPageSizeOffset, sizeof(uint16_t)));
  const uint64_t page_count = read_big_endian(header.substr(kPageCountOffset, sizeof(uint32_t)));
  return static_cast<uint64_t>(opened.status().st_size) < page_size * page_count;
}

}  // namespace

std::string_view Database::Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (data == nullptr) return {};
  return std::string_view(data, sqlite3_column_bytes(statement_, column));
}

int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

Database::Database(fs::path file) : file_(std::move(file)), connection_(nullptr, sqlite3_close) {
  // No other process can be using a file that SQLite refuses to open, so the file can be replaced at once.
  if (has_wrong_magic(file_)) {
    mark_damaged();
    remove_if_damaged(file_);
  }

  constexpr int kFlags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  sqlite3* connection = nullptr;
  const int result_code = sqlite3_open_v2(file_.c_str(), &connection, kFlags, nullptr);
  connection_.reset(connection);  // even a failed open returns a handle that must be closed
  check(result_code);
}

void Database::execute(const char* sql) {
  check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

void Database::try_execute(const char* sql) {
  sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr);
}

std::optional<std::string> Database::query(const char* sql, Parameters parameters) {
  const Statement statement = prepare_and_bind(sql, parameters);
  if (!next_row(statement.get())) return std::nullopt;
  return std::string(Row(statement.get()).bytes(0));
}

void Database::for_each_row(const char* sql, Parameters parameters,
                            const std::function<void(const Row&)>& visit) {
  const Statement statement = prepare_and_bind(sql, parameters);
  while (next_row(statement.get())) visit(Row(statement.get()));
}

void Database::set_busy_timeout(int milliseconds) { sqlite3_busy_timeout(connection_.get(), milliseconds); }

void Database::mark_damaged() const { write_file(damage_marker_of(file_), ""); }

bool Database::is_marked_damaged() const { return is_file(damage_marker_of(file_)); }

Error Database::report_damage() const {
  mark_damaged();
  return Error(Fault::Host, file_.string() + " is damaged")
      .kind(ErrorKind::DamagedData)
      .remedy("once no other command is using the store, try again; images stay, and steps will run again");
}

void Database::remove_if_damaged(const fs::path& file) {
  const fs::path marker = damage_marker_of(file);
  if (!is_file(marker) && !is_truncated_database(file)) return;

  fs::remove(file);
  fs::remove(file.string() + "-wal");
  fs::remove(file.string() + "-shm");
  fs::remove(marker);
}

Database::Statement Database::prepare_and_bind(const char* sql, Parameters parameters) {
  if (!statements_.contains(sql)) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr));
    statements_.emplace(sql, Statement(prepared, sqlite3_finalize));
  }
  Statement statement(statements_.at(sql).get(), sqlite3_reset);

  int position = 1;
  for (const Parameter& parameter : parameters) {
    bind(statement.get(), position, parameter);
    ++position;
  }
  return statement;
}

void Database::bind(sqlite3_stmt* statement, int position, const Parameter& parameter) const {
  if (const auto* integer = std::get_if<int64_t>(&parameter)) {
    check(sqlite3_bind_int64(statement, position, *integer));
    return;
  }

  // An empty string_view may have a null pointer, which SQLite would bind as NULL.
  const std::string_view bytes = std::get<std::string_view>(parameter);
  const char* data = bytes.empty() ? "" : bytes.data();
  check(sqlite3_bind_blob64(statement, position, data, bytes.size(), SQLITE_STATIC));
}

bool Database::next_row(sqlite3_stmt* statement) const {
  const int result_code = sqlite3_step(statement);
  check(result_code);
  return result_code == SQLITE_ROW;
}

void Database::check(int result_code) const {
  if (result_code == SQLITE_OK || result_code == SQLITE_ROW || result_code == SQLITE_DONE) return;

  // No statement of the store breaks a constraint in a sound database.
  if (result_code == SQLITE_CORRUPT || result_code == SQLITE_NOTADB || result_code == SQLITE_CONSTRAINT)
    throw report_damage();
  if (result_code == SQLITE_FULL || free_space(file_.parent_path()) < kFreeSpaceOfFullDisk) {
    throw os_error("write " + file_.string(), ENOSPC);
  }
  throw Error(Fault::Host, "cannot use " + file_.string() + ": " + sqlite3_errstr(result_code))
      .remedy("check that the store is on a local disk with free space; if so, delete that file");
}

}  // namespace slipway::store
