#include "audit/rpm_database.hpp"

#include <sqlite3.h>

#include <map>
#include <memory>
#include <vector>

#include "base/stream.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

// A package's header: two counts, an index of (tag, type, offset, count), and the data. Numbers are
// big-endian.
class RpmHeader {
 public:
  explicit RpmHeader(std::string_view blob) {
    const uint64_t entries = number(blob, 0);
    if (8 + entries * 16 > blob.size()) return;
    data_ = blob.substr(8 + entries * 16);
    for (uint64_t at = 8; at < 8 + entries * 16; at += 16)
      index_[number(blob, at)] = {number(blob, at + 8), number(blob, at + 12)};
  }

  std::string listing() {
    enum Tag {
      Name = 1000,
      Version = 1001,
      Release = 1002,
      DirectoryIndexes = 1116,
      BaseNames = 1117,
      Directories = 1118
    };
    const auto first = [&](Tag tag) { return strings(tag).empty() ? "" : strings(tag)[0]; };
    std::string text = first(Name) + " " + first(Version) + "-" + first(Release) + "\n";
    const std::vector<std::string> directories = strings(Directories);
    const std::vector<std::string> names = strings(BaseNames);
    for (size_t i = 0; i < names.size() && text.size() < 16 * kMiB; ++i) {
      if (const uint64_t directory = number(data_, index_[DirectoryIndexes].first + 4 * i);
          directory < directories.size())
        text += directories[directory] + names[i] + "\n";
    }
    return text;
  }

 private:
  static uint64_t number(std::string_view bytes, uint64_t at) {
    uint64_t value = 0;
    for (uint64_t i = at; i < at + 4 && i < bytes.size(); ++i)
      value = value << 8 | static_cast<unsigned char>(bytes[i]);
    return value;
  }

  std::vector<std::string> strings(uint64_t tag) {
    std::vector<std::string> result;
    for (auto [at, left] = index_[tag]; left > 0 && at < data_.size(); --left)
      at += result.emplace_back(data_.substr(at, data_.find('\0', at) - at)).size() + 1;
    return result;
  }

  std::string_view data_;
  std::map<uint64_t, std::pair<uint64_t, uint64_t>> index_;
};

}  // namespace

std::string list_rpm_packages(const Fd& database) {
  std::string bytes(std::min<uint64_t>(database.status().st_size, 256 * kMiB), '\0');
  if (database.read_at(bytes, 0) < 100) return "";
  bytes[18] = bytes[19] = 1;  // a database in memory cannot be in write-ahead mode
  sqlite3* opened = nullptr;
  sqlite3_open(":memory:", &opened);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection(opened, sqlite3_close);
  const auto size = static_cast<sqlite3_int64>(bytes.size());
  sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(bytes.data()), size, size,
                      SQLITE_DESERIALIZE_READONLY);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_stmt* prepared = nullptr;
  sqlite3_prepare_v2(opened, "SELECT blob FROM Packages", -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> query(prepared, sqlite3_finalize);
  std::string text;
  while (prepared != nullptr && text.size() < 64 * kMiB && sqlite3_step(prepared) == SQLITE_ROW) {
    const auto* blob = static_cast<const char*>(sqlite3_column_blob(prepared, 0));
    if (blob != nullptr)
      text += RpmHeader({blob, static_cast<size_t>(sqlite3_column_bytes(prepared, 0))}).listing();
  }
  return text;
}

}  // namespace slipway::audit
