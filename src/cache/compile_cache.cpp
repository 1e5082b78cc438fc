// Looks up and saves the results of compiles in the store, Slipway's local data directory, and passes results
// between the store and the shared caches.

#include "cache/compile_cache.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace slipway::cache {
namespace {

// Runs `work`, and ignores its failure, which is only a miss. If an error about damaged data reached the
// build, the build would repair the store and start over.
template <class Work>
void ignoring_store_failure(const Work& work) {
  try {
    work();
  } catch (const std::exception&) {
    throw_if_interrupted();
  }
}

}  // namespace

struct CompileCache::Parts {
  store::Store& store;
  SharedCompiles& shared;

  // Runs `read`, which reads a result of the store. Removes the result if it is damaged.
  template <class Read>
  void read_or_discard(const store::CompileId& id, const Read& read) {
    ignoring_store_failure([&] {
      try {
        read();
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::DamagedData) throw;
        store.compiles().remove(id);
      }
    });
  }

  void save(const store::EncodedCompile& result, CompileOrigin origin, const Destinations& destinations) {
    store.compiles().write(result);
    store.index().note_growth();
    shared.publish(result.id, origin, destinations);
    store.compiles().remove_surplus(result.id.key);
  }
};

CompileCache::CompileCache(store::Store& store, SharedCache& shared_cache)
    : parts_(std::make_unique<Parts>(Parts{.store = store, .shared = shared_cache.compiles()})) {}

CompileCache::~CompileCache() = default;

std::vector<std::string> CompileCache::find_records(const Digest& key, Source source) {
  if (source == Source::SharedCaches) return parts_->shared.find_records(key);

  const store::CompileDirectory& directory = parts_->store.compiles();
  std::vector<store::CompileFile> files;
  ignoring_store_failure([&] { files = directory.list(key); });

  std::vector<std::string> records;
  for (const store::CompileFile& file : files) {
    std::optional<std::string> record;
    parts_->read_or_discard(file.id, [&] { record = directory.read_record(file.id); });
    if (record) records.push_back(std::move(*record));
  }
  return records;
}

std::optional<std::vector<std::string>> CompileCache::load_files(const Digest& key, const Digest& record,
                                                                 const Destinations& destinations) {
  const store::CompileId id{.key = key, .record = record};
  std::optional<std::vector<std::string>> files;
  parts_->read_or_discard(id, [&] {
    files = parts_->store.compiles().read_files(id);
    if (!files) return;
    parts_->store.compiles().note_use(id);
    parts_->shared.publish(id, CompileOrigin::Hit, destinations);
  });
  if (files) return files;

  const std::optional<store::EncodedCompile> fetched = parts_->shared.fetch(id);
  if (!fetched) return std::nullopt;
  ignoring_store_failure([&] {
    files = store::CompileHeader::decode_files(fetched->body);
    parts_->save(*fetched, CompileOrigin::Hit, destinations);
  });
  return files;
}

void CompileCache::add(const Digest& key, CompileResult result, const Destinations& destinations) {
  ignoring_store_failure([&] {
    const auto encoded = store::EncodedCompile::encode(key, result.record, result.files, result.seconds);
    parts_->save(encoded, CompileOrigin::NewResult, destinations);
  });
}

}  // namespace slipway::cache
