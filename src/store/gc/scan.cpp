// The first phase of garbage collection: lists what is in the store, Slipway's local data directory, counts
// the references to each blob and file content, and works out what is protected from eviction.
//
// An "item" is kept or evicted as a whole, such as a step or an image, and "shared data" is a blob or a
// file's content that items refer to. Small content is a "row" of the index, the store's SQLite database.
// Large content is a file, called an "object".

#include "store/gc/scan.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "store/gc/file_times.hpp"
#include "store/gc/list_items.hpp"
#include "store/gc/tuning.hpp"

namespace slipway::store {
namespace {

// Lists a directory of blobs or objects. A file's digest is `digest_prefix` followed by the file's name.
void list_data_files(const fs::path& directory, const std::string& digest_prefix, SharedData::Form form,
                     GcScan& scan) {
  SharedDataMap& listed = form == SharedData::Form::Blob ? scan.blobs : scan.contents;
  for (const std::string& name : list_directory_if_exists(directory)) {
    const fs::path path = directory / name;
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) continue;
    // The holes of a sparse file take no space.
    const uint64_t size = std::min<uint64_t>(status.st_size, status.st_blocks * S_BLKSIZE);

    if (const auto digest = Digest::try_parse(fmt::format("sha256:{}{}", digest_prefix, name))) {
      listed[*digest] = {.form = form, .size = size};
    } else if (now() - mtime_or_zero(path) > kStrayFileGracePeriod) {
      scan.stray_files.push_back(path);
    }
  }
}

void count_references(GcScan& scan) {
  for (GcItem& item : scan.items) {
    // An item counts once, however many of its files have the same content.
    std::ranges::sort(item.data);
    item.data.erase(std::unique(item.data.begin(), item.data.end()), item.data.end());
    for (SharedData* data : item.data) ++data->reference_count;
  }
}

void index_items_by_id(GcScan& scan) {
  for (size_t i = 0; i < scan.items.size(); ++i) {
    if (const std::optional<ItemId>& id = scan.items[i].id) scan.position_by_id[*id] = i;
  }
}

// A protected item without an id is a running command, a build's log or a failed step, and its dependencies
// are its "pins": the items that it has marked as in use.
// The pinned items are protected too, but not the earlier steps that they were built on.
void protect_pinned_items(GcScan& scan) {
  for (const GcItem& item : scan.items) {
    if (!item.is_protected || item.id) continue;
    for (const ItemId& pin : item.dependencies) {
      if (const std::optional<size_t> position = scan.find(pin)) scan.items[*position].is_protected = true;
    }
  }
}

void protect_data_of_protected_items(GcScan& scan) {
  for (const GcItem& item : scan.items) {
    if (!item.is_protected) continue;
    for (SharedData* data : item.data) data->is_protected = true;
  }
}

}  // namespace

uint64_t GcItem::evictable_size() const {
  uint64_t size = directory_size;
  for (const SharedData* shared : data) {
    if (!shared->is_protected) size += shared->size;
  }
  return size;
}

std::optional<size_t> GcScan::find(const ItemId& id) const {
  const auto entry = position_by_id.find(id);
  if (entry == position_by_id.end()) return std::nullopt;
  return entry->second;
}

GcScan list_shared_data(Store& store) {
  GcScan scan;
  // Every content starts as a row. The listing of the objects then overwrites the entries of large content.
  uint64_t bytes_in_rows = 0;
  const auto add_row = [&](std::string_view key, std::string_view /*value*/, uint64_t size) {
    scan.contents[Digest::from_bytes(key)] = {.form = SharedData::Form::Row, .size = size};
    bytes_in_rows += size;
  };
  store.index().for_each(RecordKind::Content, /*value_limit=*/0, add_row);

  const fs::path objects = store.contents().directory() / ContentStore::kObjects;
  for (const std::string& digest_prefix : list_directory_if_exists(objects)) {
    list_data_files(objects / digest_prefix, digest_prefix, SharedData::Form::Object, scan);
  }
  list_data_files(store.blobs().directory(), "", SharedData::Form::Blob, scan);

  const uint64_t index_size =
      disk_usage(store.local() / kIndexFile) + disk_usage(store.local() / kReserveFile);
  scan.index_overhead = index_size - std::min(index_size, bytes_in_rows);
  return scan;
}

GcScan scan_store(Store& store) {
  GcScan scan = list_shared_data(store);
  list_items(store, scan);
  count_references(scan);
  index_items_by_id(scan);

  protect_pinned_items(scan);
  protect_data_of_protected_items(scan);
  return scan;
}

}  // namespace slipway::store
