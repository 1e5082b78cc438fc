// Lists the installed RPM packages and their files by reading rpm's SQLite database directly, without librpm.
//
// The table Packages of rpmdb.sqlite has a row for each package, whose column `blob` is an RPM header:
//
//   number of index entries, size of the data
//   index entries: tag, type, offset into the data, number of values
//   data
//
// Numbers have 32 bits and are big-endian. Strings end in NUL.
// A file's path is stored as a base name, and an index into a list of directory names.

#include "audit/readers/rpm_database.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

// These limits bound the memory that a crafted database can take. What exceeds a limit is ignored.
constexpr uint64_t kMaxRpmDatabaseSize = 256 * kMiB;
constexpr uint64_t kMaxRpmListingSize = 64 * kMiB;
constexpr uint64_t kMaxListingSizeOfPackage = 16 * kMiB;

// Two bytes of an SQLite file's header select the journal mode.
constexpr size_t kSqliteHeaderSize = 100;
constexpr size_t kSqliteWriteVersionOffset = 18;
constexpr size_t kSqliteReadVersionOffset = 19;
constexpr char kSqliteRollbackJournal = 1;

class RpmHeader {
 public:
  // A blob that is too short for its index gives a header with no tags.
  explicit RpmHeader(std::string_view blob) {
    const uint64_t entry_count = read_number(blob, 0);
    const uint64_t data_start = kIndexStart + entry_count * kIndexEntrySize;
    if (data_start > blob.size()) return;

    data_ = blob.substr(data_start);
    for (uint64_t entry = kIndexStart; entry < data_start; entry += kIndexEntrySize) {
      const uint64_t tag = read_number(blob, entry);
      index_[tag] = {.offset = read_number(blob, entry + 2 * kNumberSize),
                     .count = read_number(blob, entry + 3 * kNumberSize)};
    }
  }

  // This package's lines in the result of list_rpm_packages().
  std::string listing() const {
    std::string text =
        first_string(Tag::Name) + " " + first_string(Tag::Version) + "-" + first_string(Tag::Release);
    text += " " + replace_all(first_string(Tag::License), "\n", " ") + "\n";

    const std::vector<std::string> directories = strings(Tag::DirectoryNames);
    const std::vector<std::string> base_names = strings(Tag::BaseNames);
    const uint64_t indexes_offset = values_of(Tag::DirectoryIndexes).offset;
    for (size_t i = 0; i < base_names.size() && text.size() < kMaxListingSizeOfPackage; ++i) {
      const uint64_t directory_index = read_number(data_, indexes_offset + i * kNumberSize);
      if (directory_index < directories.size()) text += directories[directory_index] + base_names[i] + "\n";
    }
    return text;
  }

 private:
  static constexpr uint64_t kNumberSize = 4;
  static constexpr uint64_t kIndexStart = 2 * kNumberSize;
  static constexpr uint64_t kIndexEntrySize = 4 * kNumberSize;

  enum class Tag {
    Name = 1000,
    Version = 1001,
    Release = 1002,
    License = 1014,
    DirectoryIndexes = 1116,
    BaseNames = 1117,
    DirectoryNames = 1118,
  };

  // Where the values of a tag are in the data.
  struct TagValues {
    uint64_t offset = 0;
    uint64_t count = 0;
  };

  // Never reads past the end of `bytes`.
  static uint64_t read_number(std::string_view bytes, uint64_t offset) {
    uint64_t value = 0;
    for (uint64_t i = offset; i < offset + kNumberSize && i < bytes.size(); ++i) {
      value = value << 8 | static_cast<unsigned char>(bytes[i]);
    }
    return value;
  }

  TagValues values_of(Tag tag) const {
    const auto entry = index_.find(static_cast<uint64_t>(tag));
    if (entry == index_.end()) return {};
    return entry->second;
  }

  std::vector<std::string> strings(Tag tag) const {
    const TagValues values = values_of(tag);
    std::vector<std::string> result;
    uint64_t offset = values.offset;
    while (result.size() < values.count && offset < data_.size()) {
      const std::string_view text = data_.substr(offset, data_.find('\0', offset) - offset);
      result.emplace_back(text);
      offset += text.size() + 1;
    }
    return result;
  }

  std::string first_string(Tag tag) const {
    const std::vector<std::string> values = strings(tag);
    return values.empty() ? "" : values.front();
  }

  std::string_view data_;
  std::map<uint64_t, TagValues> index_;  // by tag
};

using SqliteConnection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
using SqliteStatement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

// Opens the bytes of a database file, read-only. `bytes` must outlive the connection.
SqliteConnection open_in_memory(std::string& bytes) {
  // rpm uses a write-ahead log, but an in-memory database cannot be in that mode.
  bytes[kSqliteWriteVersionOffset] = kSqliteRollbackJournal;
  bytes[kSqliteReadVersionOffset] = kSqliteRollbackJournal;

  sqlite3* handle = nullptr;
  sqlite3_open(":memory:", &handle);
  SqliteConnection connection(handle, sqlite3_close);
  const auto size = static_cast<sqlite3_int64>(bytes.size());
  sqlite3_deserialize(handle, "main", reinterpret_cast<unsigned char*>(bytes.data()), size, size,
                      SQLITE_DESERIALIZE_READONLY);

  // The database is untrusted. If Packages were a view, reading it would run the file's own SQL.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  return connection;
}

}  // namespace

std::string list_rpm_packages(const Fd& database, uint64_t size) {
  std::string bytes(std::min(size, kMaxRpmDatabaseSize), '\0');
  if (database.read_at(bytes, 0) < kSqliteHeaderSize) return "";
  const SqliteConnection connection = open_in_memory(bytes);

  sqlite3_stmt* handle = nullptr;
  sqlite3_prepare_v2(connection.get(), "SELECT blob FROM Packages", -1, &handle, nullptr);
  const SqliteStatement query(handle, sqlite3_finalize);
  if (!query) return "";

  std::string listing;
  while (listing.size() < kMaxRpmListingSize && sqlite3_step(query.get()) == SQLITE_ROW) {
    const auto* blob = static_cast<const char*>(sqlite3_column_blob(query.get(), 0));
    if (blob == nullptr) continue;
    const auto blob_size = static_cast<size_t>(sqlite3_column_bytes(query.get(), 0));
    listing += RpmHeader({blob, blob_size}).listing();
  }
  return listing;
}

}  // namespace slipway::audit
