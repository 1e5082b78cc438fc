// Looks up a name in the dynamic loader's cache. Before glibc 2.32, an older table precedes the present one.

#include "compiles/library_cache.hpp"

#include <cstdint>
#include <cstring>

#include "base/digest.hpp"

namespace slipway::compiles {
namespace {

constexpr std::string_view kTableMagic = "glibc-ld.so.cache1.1";
constexpr size_t kEntryCountOffset = 20;
constexpr size_t kFirstEntryOffset = 48;

// An entry has the offsets of two strings, counted from the table's start.
constexpr size_t kEntrySize = 24;
constexpr size_t kNameOffsetInEntry = 4;
constexpr size_t kPathOffsetInEntry = 8;

uint32_t number_at(std::string_view table, size_t offset) {
  uint32_t number = 0;
  if (offset + sizeof number <= table.size()) std::memcpy(&number, table.data() + offset, sizeof number);
  return number;
}

std::string_view text_at(std::string_view table, size_t offset) {
  if (offset >= table.size()) return {};
  return table.substr(offset, table.find('\0', offset) - offset);
}

}  // namespace

std::string paths_in_library_cache(std::string_view cache, std::string_view name) {
  if (cache.empty()) return "";
  const size_t start = cache.find(kTableMagic);
  if (start == std::string_view::npos) return Digest::of(cache).hex();

  const std::string_view table = cache.substr(start);
  const size_t end_of_entries = kFirstEntryOffset + kEntrySize * number_at(table, kEntryCountOffset);
  std::string paths;
  for (size_t entry = kFirstEntryOffset; entry < end_of_entries && entry < table.size();
       entry += kEntrySize) {
    if (text_at(table, number_at(table, entry + kNameOffsetInEntry)) != name) continue;
    paths += text_at(table, number_at(table, entry + kPathOffsetInEntry));
    paths += '\n';
  }
  return paths;
}

}  // namespace slipway::compiles
