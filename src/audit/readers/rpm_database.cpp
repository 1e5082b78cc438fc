// Lists the installed RPM packages and their files, and sets the states of files, in rpm's SQLite database.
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

#include "base/error.hpp"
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

    data_start_ = data_start;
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

    for (const std::string& path : paths()) {
      if (!path.empty()) text += path + "\n";
    }
    return text;
  }

  // A damaged entry gives an empty path.
  std::vector<std::string> paths() const {
    const std::vector<std::string> directories = strings(Tag::DirectoryNames);
    const std::vector<std::string> base_names = strings(Tag::BaseNames);
    const uint64_t indexes_offset = values_of(Tag::DirectoryIndexes).offset;
    std::vector<std::string> result;
    uint64_t total_size = 0;
    for (size_t i = 0; i < base_names.size() && total_size < kMaxListingSizeOfPackage; ++i) {
      const uint64_t directory_index = read_number(data_, indexes_offset + i * kNumberSize);
      std::string& path = result.emplace_back();
      if (directory_index < directories.size()) path = directories[directory_index] + base_names[i];
      total_size += path.size() + 1;
    }
    return result;
  }

  // The offset in the blob of the byte with the state of paths()[file].
  std::optional<uint64_t> offset_of_state(size_t file) const {
    const TagValues states = values_of(Tag::FileStates);
    if (file >= states.count || states.offset + file >= data_.size()) return std::nullopt;
    return data_start_ + states.offset + file;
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
    FileStates = 1029,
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

  uint64_t data_start_ = 0;
  std::string_view data_;
  std::map<uint64_t, TagValues> index_;  // by tag
};

using SqliteConnection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
using SqliteStatement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

// Opens the bytes of a database file, which cannot grow. `bytes` must outlive the connection.
SqliteConnection open_in_memory(std::string& bytes, unsigned flags) {
  // rpm uses a write-ahead log, but an in-memory database cannot be in that mode.
  bytes[kSqliteWriteVersionOffset] = kSqliteRollbackJournal;
  bytes[kSqliteReadVersionOffset] = kSqliteRollbackJournal;

  sqlite3* handle = nullptr;
  sqlite3_open(":memory:", &handle);
  SqliteConnection connection(handle, sqlite3_close);
  const auto size = static_cast<sqlite3_int64>(bytes.size());
  sqlite3_deserialize(handle, "main", reinterpret_cast<unsigned char*>(bytes.data()), size, size, flags);

  // The database is untrusted. If Packages were a view, reading it would run the file's own SQL.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  return connection;
}

void for_each_header(sqlite3* connection, const std::function<void(sqlite3_int64, const RpmHeader&)>& visit) {
  sqlite3_stmt* handle = nullptr;
  sqlite3_prepare_v2(connection, "SELECT blob, rowid FROM Packages", -1, &handle, nullptr);
  const SqliteStatement query(handle, sqlite3_finalize);
  if (!query) return;

  while (sqlite3_step(query.get()) == SQLITE_ROW) {
    const auto* blob = static_cast<const char*>(sqlite3_column_blob(query.get(), 0));
    if (blob == nullptr) continue;
    const auto blob_size = static_cast<size_t>(sqlite3_column_bytes(query.get(), 0));
    visit(sqlite3_column_int64(query.get(), 1), RpmHeader({blob, blob_size}));
  }
}

}  // namespace

std::string list_rpm_packages(const Fd& database, uint64_t size) {
  std::string bytes(std::min(size, kMaxRpmDatabaseSize), '\0');
  if (database.read_at(bytes, 0) < kSqliteHeaderSize) return "";
  const SqliteConnection connection = open_in_memory(bytes, SQLITE_DESERIALIZE_READONLY);

  std::string listing;
  for_each_header(connection.get(), [&](sqlite3_int64 /*row*/, const RpmHeader& header) {
    if (listing.size() < kMaxRpmListingSize) listing += header.listing();
  });
  return listing;
}

// A header's signature covers the digests of the files. The states lie outside the signed part.
bool set_rpm_file_states(std::string& database, const RpmStateLookup& state_of) {
  if (database.size() < kSqliteHeaderSize) return false;
  const char write_version = database[kSqliteWriteVersionOffset];
  const char read_version = database[kSqliteReadVersionOffset];
  SqliteConnection connection = open_in_memory(database, /*flags=*/0);

  std::map<sqlite3_int64, std::map<uint64_t, RpmFileState>> edits;  // by row, and by offset in the blob
  for_each_header(connection.get(), [&](sqlite3_int64 row, const RpmHeader& header) {
    const std::vector<std::string> paths = header.paths();
    for (size_t i = 0; i < paths.size(); ++i) {
      const std::optional<uint64_t> offset = header.offset_of_state(i);
      const std::optional<RpmFileState> state = state_of(paths[i]);
      if (offset && state) edits[row][*offset] = *state;
    }
  });

  int status = SQLITE_OK;
  for (const auto& [row, states] : edits) {
    sqlite3_blob* blob = nullptr;
    status |= sqlite3_blob_open(connection.get(), "main", "Packages", "blob", row, /*flags=*/1, &blob);
    for (const auto& [offset, state] : states)
      status |= sqlite3_blob_write(blob, &state, 1, static_cast<int>(offset));
    status |= sqlite3_blob_close(blob);
  }
  if (status != SQLITE_OK) throw Error(Fault::Input, "rpm's database is damaged");

  connection.reset();
  database[kSqliteWriteVersionOffset] = write_version;
  database[kSqliteReadVersionOffset] = read_version;
  return !edits.empty();
}

}  // namespace slipway::audit
