#pragma once

// A thin wrapper of an SQLite connection, for the database in Slipway's local data directory (the "store").
// Failures become Errors.
//
// A damaged database cannot be deleted while other processes have it open. So the process that finds damage
// only creates a marker file, FILE-damaged. The database is deleted by the next process that opens the store
// while no other process is using it.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/error.hpp"
#include "base/fd.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace slipway::store {

// Not thread-safe.
class Database {
 public:
  // A value for a "?" in a statement. A string is bound as a BLOB.
  using Parameter = std::variant<int64_t, std::string_view>;
  using Parameters = std::initializer_list<Parameter>;

  // The current row of a query. Columns are numbered from 0.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    // The result is valid until the query moves to the next row.
    std::string_view bytes(int column) const;
    int64_t integer(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  enum class Access { Read, Write };

  // Opens or creates the file. A file that is no SQLite database is replaced.
  explicit Database(fs::path file);

  const fs::path& file() const { return file_; }

  // Runs one or more statements that have no parameters.
  void execute(const char* sql);
  // Like execute(), but ignores failure.
  void try_execute(const char* sql);

  // In the next two functions, `sql` must be a string literal: prepared statements are cached by its address.

  // Runs a statement. Returns the first column of the first row, or nullopt if there is no row.
  std::optional<std::string> query(const char* sql, Parameters parameters = {});
  void for_each_row(const char* sql, Parameters parameters, const std::function<void(const Row&)>& visit);

  // Runs `work` in a transaction, which is rolled back if `work` throws.
  template <class Work>
  void transaction(Access access, const Work& work) {
    execute(access == Access::Write ? "BEGIN IMMEDIATE" : "BEGIN");
    try {
      work();
      execute("COMMIT");
    } catch (...) {
      try_execute("ROLLBACK");
      throw;
    }
  }

  // How long a statement waits for the locks of other processes.
  void set_busy_timeout(int milliseconds);

  void mark_damaged() const;
  bool is_marked_damaged() const;
  // Marks the database as damaged, and returns the error to throw.
  Error report_damage() const;
  // Deletes the database if it is marked as damaged, or is truncated. No process may have the database open.
  static void remove_if_damaged(const fs::path& file);

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  // Returns the cached statement for `sql`. The returned pointer resets the statement, and does not free it.
  Statement prepare_and_bind(const char* sql, Parameters parameters);
  void bind(sqlite3_stmt* statement, int position, const Parameter& parameter) const;
  // Returns false if there is no further row.
  bool next_row(sqlite3_stmt* statement) const;
  void check(int result_code) const;

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  // Declared after the connection, because statements must be finalized before the connection is closed.
  std::map<const char*, Statement> statements_;
};

}  // namespace slipway::store
