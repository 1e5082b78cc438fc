// Looks up and saves the results of compiles in the store, Slipway's local data directory.

#include "cache/compile_cache.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace slipway::cache {

struct CompileCache::Parts {
  store::Store& store;
  SharedCache& shared_cache;
};

namespace {

// Runs `work` on the store, whose failures are only misses.
template <class Work>
void ignoring_store_failure(const Work& work) {
  try {
    work();
  } catch (const std::exception&) {
    throw_if_interrupted();
  }
}

}  // namespace

CompileCache::CompileCache(store::Store& store, SharedCache& shared_cache)
    : parts_(new Parts{store, shared_cache}) {}

CompileCache::~CompileCache() = default;

std::vector<std::string> CompileCache::find_records(const Digest& key, Source source) {
  if (source == Source::SharedCaches) return {};

  const store::CompileDirectory& directory = parts_->store.compiles();
  std::vector<store::CompileFile> files;
  ignoring_store_failure([&] { files = directory.list(key); });

  std::vector<std::string> records;
  for (const store::CompileFile& file : files) {
    ignoring_store_failure([&] {
      if (std::optional<std::string> record = directory.read_record(file.id)) {
        records.push_back(std::move(*record));
      }
    });
  }
  return records;
}

std::optional<std::vector<std::string>> CompileCache::load_files(const Digest& key, const Digest& record) {
  const store::CompileId id{.key = key, .record = record};
  std::optional<std::vector<std::string>> files;
  ignoring_store_failure([&] { files = parts_->store.compiles().read_files(id); });
  if (files) parts_->store.compiles().note_use(id);
  return files;
}

void CompileCache::add(const Digest& key, CompileResult result) {
  ignoring_store_failure([&] {
    parts_->store.compiles().write(
        store::EncodedCompile::encode(key, result.record, result.files, result.seconds));
    parts_->store.index().note_growth();
    parts_->store.compiles().remove_surplus(key);
  });
}

}  // namespace slipway::cache
