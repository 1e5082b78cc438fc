#pragma once

// Finds and downloads the results of compiles in a registry. cache/compile_index.hpp describes the "packs"
// and their "indexes".
//
// The first lookup downloads the indexes. After that, a key that the registry lacks costs no request.
// Each blob of a pack is downloaded when it is first needed, and waits in the store's scratch space
// until its other results are needed.

#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/stopwatch.hpp"
#include "cache/compile_index.hpp"
#include "cache/registry_storage.hpp"
#include "store/store.hpp"

namespace slipway::cache {

// Thread-safe. The public functions are those of CompileStorage.
class CompilePackReader {
 public:
  CompilePackReader(RegistryStorage& storage, store::Store& store, DamageHandler on_damage)
      : storage_(storage), store_(store), on_damage_(std::move(on_damage)) {}

  std::vector<std::string> find_records(const Digest& key);
  std::optional<store::EncodedCompile> fetch(const store::CompileId& id);
  bool renew(const store::CompileId& id);
  void expect_new_results() { ++needed_version_; }

 private:
  struct PackBlob {
    image::Descriptor descriptor;
    std::mutex mutex;                  // is held during the download, and guards the members below
    fs::path copy;                     // empty until the blob has been downloaded and saved
    size_t expected_reads = SIZE_MAX;  // the copy is removed after so many more reads
  };
  struct KnownPack {
    PackBlob heads;
    PackBlob bodies;
    int64_t written = 0;
    std::atomic<bool> is_lost = false;
    std::atomic<bool> is_used = false;
  };
  struct Place {
    KnownPack* pack;
    PackedCompile result;
    uint64_t head_offset;
    uint64_t body_offset;
  };

  template <class Request>
  auto unless_registry_failed(const Request& request);
  void update_if_stale();
  void read_new_indexes();
  void add_pack(const CompilePack& pack);
  std::vector<Place> places_of(const Digest& key);

  std::string read_part(PackBlob& blob, uint64_t offset, uint64_t size);
  void try_to_save(PackBlob& blob, const std::string& bytes);
  void lose_pack_or_rethrow(KnownPack& pack, const Error& error);
  void note_use(KnownPack& pack);

  RegistryStorage& storage_;
  store::Store& store_;
  DamageHandler on_damage_;

  // A lookup must wait for an update while the known indexes are of a lower version than is needed.
  std::atomic<uint64_t> needed_version_ = 1;
  std::atomic<uint64_t> known_version_ = 0;
  std::mutex update_mutex_;  // is held while the indexes are read, and guards the two members below
  Stopwatch since_update_;
  std::set<Digest> seen_indexes_;

  std::mutex mutex_;                   // guards the members below
  std::map<Digest, KnownPack> packs_;  // by name; never shrinks
  std::multimap<Digest, Place> places_by_key_;
  std::optional<TempDir> scratch_;
  std::exception_ptr failure_;
};

}  // namespace slipway::cache
