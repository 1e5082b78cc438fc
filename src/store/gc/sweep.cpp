// The last phase of garbage collection: deletes what was evicted, and what nothing refers to any more.
//
// The records of evicted items are erased from the index (Slipway's SQLite key-value table), and the erasures
// flushed, before the blobs and content files that they refer to are deleted. So a gc that is killed at any
// moment leaves no cached step or layer without its data.

#include "store/gc/sweep.hpp"

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "store/gc/tuning.hpp"

namespace slipway::store {
namespace {

// Enough bytes for the whole value of a record of the kind FileDigest, and for the blob digest at the start
// of a record of the kind Piece.
constexpr size_t kShortValueLimit = 100;

void discard_directory(const fs::path& directory, const fs::path& holding_directory, size_t unique_number) {
  const fs::path destination = holding_directory / std::to_string(unique_number);
  std::error_code failure;
  fs::rename(directory, destination, failure);

  // On a full disk, the rest of the sweep needs the room at once.
  if (failure) {
    remove_tree(directory);
  } else if (free_space(holding_directory) < kFreeSpaceToDeferDeletion) {
    remove_tree(destination);
  }
}

void remove_evicted_items(Store& store, const GcScan& scan, const fs::path& holding_directory) {
  std::map<RecordKind, std::vector<std::string>> keys_by_kind;
  for (size_t i = 0; i < scan.items.size(); ++i) {
    const GcItem& item = scan.items[i];
    if (!item.is_evicted) continue;
    if (!item.directory.empty()) discard_directory(item.directory, holding_directory, i);
    if (item.id) keys_by_kind[item.id->kind].push_back(item.id->key);
  }

  for (const auto& [kind, keys] : keys_by_kind) store.index().erase_all(kind, keys);
  store.index().flush_erasures();
}

void remove_unreferenced_data(Store& store, const GcScan& scan) {
  std::vector<std::string> content_keys;
  for (const auto& [digest, data] : scan.contents) {
    if (data.reference_count > 0) continue;
    content_keys.emplace_back(digest.bytes());
    if (data.form == SharedData::Form::Object) {
      fs::remove(store.contents().directory() / ContentStore::object_name(digest));
    }
  }
  for (const auto& [digest, data] : scan.blobs) {
    if (data.reference_count == 0) fs::remove(store.blobs().path_of(digest));
  }
  for (const fs::path& path : scan.stray_files) remove_tree(path);

  store.index().erase_all(RecordKind::Content, content_keys);
}

bool item_survives(const GcScan& scan, const ItemId& id) {
  const std::optional<size_t> position = scan.find(id);
  return position && !scan.items[*position].is_evicted;
}

bool data_survives(const SharedDataMap& listed, const Digest& digest) {
  const auto entry = listed.find(digest);
  return entry != listed.end() && entry->second.reference_count > 0;
}

using RecordPredicate = std::function<bool(std::string_view key, std::string_view value)>;

// `should_keep` sees at most `value_limit` bytes of each value.
void keep_only_records(Index& index, RecordKind kind, size_t value_limit,
                       const RecordPredicate& should_keep) {
  std::vector<std::string> keys_to_erase;
  index.for_each(kind, value_limit, [&](std::string_view key, std::string_view value, uint64_t /*size*/) {
    if (!should_keep(key, value)) keys_to_erase.emplace_back(key);
  });
  index.erase_all(kind, keys_to_erase);
}

// The inputs of a step's most recent cache key stay even after the step is evicted. A later build compares
// its own inputs with them, to explain why the step runs again.
void erase_orphaned_key_inputs(Index& index, const GcScan& scan) {
  std::set<std::string, std::less<>> most_recent_keys;
  const auto add_key = [&](std::string_view /*key*/, std::string_view value, uint64_t /*size*/) {
    most_recent_keys.emplace(value);
  };
  index.for_each(RecordKind::LastKey, Digest::kSize, add_key);

  const auto is_needed = [&](std::string_view key, std::string_view /*value*/) {
    return most_recent_keys.contains(key) || item_survives(scan, {RecordKind::Step, std::string(key)});
  };
  keep_only_records(index, RecordKind::KeyInputs, /*value_limit=*/0, is_needed);
}

void erase_orphaned_uses(Index& index, const GcScan& scan) {
  const auto record_survives = [&](std::string_view key, std::string_view /*value*/) {
    return item_survives(scan, record_of_use_key(key));
  };
  keep_only_records(index, RecordKind::Used, /*value_limit=*/0, record_survives);
}

// A piece is a separately compressed range of a large file (store/pieces.hpp). The value of a piece's record
// starts with the digest of the blob that holds the piece.
void erase_orphaned_pieces(Index& index, const GcScan& scan) {
  const auto blob_survives = [&](std::string_view /*key*/, std::string_view value) {
    const std::optional<Digest> blob = Digest::try_parse(cut(value, ' ').before);
    return blob && data_survives(scan.blobs, *blob);
  };
  keep_only_records(index, RecordKind::Piece, kShortValueLimit, blob_survives);
}

// A FileDigest record caches the hash of a file in a build context. Its value ends with the digest of
// the file's content.
void erase_orphaned_file_digests(Index& index, const GcScan& scan) {
  const auto content_survives = [&](std::string_view /*key*/, std::string_view value) {
    if (value.size() <= Digest::kSize) return false;
    const Digest content = Digest::from_bytes(value.substr(value.size() - Digest::kSize));
    return data_survives(scan.contents, content);
  };
  keep_only_records(index, RecordKind::FileDigest, kShortValueLimit, content_survives);
}

void erase_orphaned_file_facts(Index& index, const GcScan& scan) {
  const auto content_survives = [&](std::string_view key, std::string_view /*value*/) {
    return key.size() >= Digest::kSize &&
           data_survives(scan.contents, Digest::from_bytes(key.substr(0, Digest::kSize)));
  };
  keep_only_records(index, RecordKind::FileFacts, /*value_limit=*/0, content_survives);
}

// The value of a Reads record starts with the cache key of the step whose result the record leads to.
void erase_orphaned_reads(Index& index, const GcScan& scan) {
  const auto step_survives = [&](std::string_view /*key*/, std::string_view value) {
    return item_survives(scan, {RecordKind::Step, std::string(value)});
  };
  keep_only_records(index, RecordKind::Reads, Digest::kSize, step_survives);
}

}  // namespace

void sweep(Store& store, const GcScan& scan, const fs::path& holding_directory) {
  remove_evicted_items(store, scan, holding_directory);
  remove_unreferenced_data(store, scan);

  // These records only describe other things, and are useless once those things are gone.
  Index& index = store.index();
  erase_orphaned_key_inputs(index, scan);
  erase_orphaned_uses(index, scan);
  erase_orphaned_reads(index, scan);
  erase_orphaned_pieces(index, scan);
  erase_orphaned_file_digests(index, scan);
  erase_orphaned_file_facts(index, scan);

  index.shrink();
}

}  // namespace slipway::store
