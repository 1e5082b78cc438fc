// Keeps a table of the compile results that a registry has, and cuts single results out of downloaded packs.

#include "cache/compile_pack_reader.hpp"

#include <fcntl.h>

#include <algorithm>
#include <functional>

#include "base/interrupt.hpp"
#include "image/manifest.hpp"

namespace slipway::cache {
namespace {

// How long a list of tags is trusted. A shorter time finds the results of concurrent builds sooner, but a
// long list takes many requests.
constexpr double kSecondsBetweenListings = 60;

}  // namespace

// Runs `request`, or rethrows the registry's earlier failure at once. Otherwise each thread that waits for
// the same download would in turn wait for the failed registry.
template <class Request>
auto CompilePackReader::unless_registry_failed(const Request& request) {
  {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }
  try {
    return request();
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    if (error.fault() != Fault::Interrupted && !shows_damage(error)) failure_ = std::current_exception();
    throw;
  }
}

// Every lookup waits for an update that is needed. A routine update delays only the lookup that starts it.
void CompilePackReader::update_if_stale() {
  const uint64_t needed_version = needed_version_;
  std::unique_lock lock(update_mutex_, std::try_to_lock);
  if (!lock && known_version_ >= needed_version) return;
  if (!lock) lock.lock();
  if (known_version_ >= needed_version && since_update_.seconds() < kSecondsBetweenListings) return;

  const uint64_t version = needed_version_;
  unless_registry_failed([&] { read_new_indexes(); });
  since_update_ = Stopwatch();
  known_version_ = version;
}

void CompilePackReader::read_new_indexes() {
  std::vector<CompileIndexTag> tags = CompileIndexTags::among(storage_.cache(), storage_.list_tags()).current;
  std::erase_if(tags, [&](const CompileIndexTag& tag) { return seen_indexes_.contains(tag.index); });

  const std::vector<std::optional<CompilePacks>> indexes = read_compile_indexes(storage_.cache(), tags);
  for (size_t i = 0; i < tags.size(); ++i) {
    seen_indexes_.insert(tags[i].index);
    if (!indexes[i]) {
      on_damage_(Error(Fault::Host, "the index " + tags[i].index.str() + " is missing or damaged"));
      continue;
    }
    for (const CompilePack& pack : *indexes[i]) add_pack(pack);
  }
}

void CompilePackReader::add_pack(const CompilePack& pack) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = packs_.try_emplace(pack.name());
  if (!is_new) return;
  KnownPack& known = entry->second;
  known.heads.descriptor = pack.heads;
  known.bodies.descriptor = pack.bodies;
  // A body is read once, since the store has the result from then on.
  known.bodies.expected_reads = pack.results.size();
  known.written = pack.written;

  Place place{.pack = &known, .head_offset = 0, .body_offset = 0};
  for (const PackedCompile& result : pack.results) {
    place.result = result;
    places_by_key_.emplace(result.id.key, place);
    place.head_offset += result.head_size;
    place.body_offset += result.body_size;
  }
}

// Where the key's newest results are, the newest first. A result that is in several packs is listed once,
// with its newest pack. Missing and damaged packs are left out.
std::vector<CompilePackReader::Place> CompilePackReader::places_of(const Digest& key) {
  update_if_stale();
  std::vector<Place> places;
  {
    const std::lock_guard lock(mutex_);
    const auto [first, last] = places_by_key_.equal_range(key);
    for (auto entry = first; entry != last; ++entry) {
      if (!entry->second.pack->is_lost) places.push_back(entry->second);
    }
  }
  // Within a pack, the later result is the newer result.
  const auto recency = [](const Place& place) { return std::pair(place.pack->written, place.head_offset); };
  std::ranges::sort(places, std::greater(), recency);

  std::vector<Place> newest;
  std::set<Digest> records;
  for (const Place& place : places) {
    if (newest.size() == store::kResultsPerKey) break;
    if (records.insert(place.result.id.record).second) newest.push_back(place);
  }
  return newest;
}

// The caller must verify the bytes. Fewer than `size` may be returned.
std::string CompilePackReader::read_part(PackBlob& blob, uint64_t offset, uint64_t size) {
  if (offset > blob.descriptor.size || size > blob.descriptor.size - offset) return {};

  const std::lock_guard lock(blob.mutex);
  if (blob.expected_reads > 0) --blob.expected_reads;
  if (!blob.copy.empty()) {
    std::string part(size, '\0');
    part.resize(Fd::open(blob.copy, O_RDONLY).read_at(part, offset));
    if (blob.expected_reads == 0) fs::remove(std::exchange(blob.copy, {}));
    return part;
  }
  const std::string bytes = unless_registry_failed([&] {
    return image::open_verified(storage_, blob.descriptor)->read_all(blob.descriptor.size, "a pack");
  });
  if (blob.expected_reads > 0) try_to_save(blob, bytes);
  return bytes.substr(offset, size);
}

// On a full disk, the blob is downloaded again for each result.
void CompilePackReader::try_to_save(PackBlob& blob, const std::string& bytes) {
  try {
    std::unique_lock lock(mutex_);
    if (!scratch_) scratch_.emplace(store_.scratch());
    const fs::path path = scratch_->path() / blob.descriptor.digest.hex();
    lock.unlock();

    AtomicFile file(path.parent_path(), Durability::Deferred);
    file.write(bytes);
    file.commit(path);
    blob.copy = path;
  } catch (const Error&) {
    throw_if_interrupted();
  }
}

// Must be called while `error` is being handled.
void CompilePackReader::lose_pack_or_rethrow(KnownPack& pack, const Error& error) {
  if (!shows_damage(error) && error.kind() != ErrorKind::DamagedData) throw;
  pack.is_lost = true;
  on_damage_(error);
}

void CompilePackReader::note_use(KnownPack& pack) {
  if (!pack.is_used.exchange(true)) storage_.note_use_of_pack(pack.heads.descriptor.digest, pack.written);
}

std::vector<std::string> CompilePackReader::find_records(const Digest& key) {
  std::vector<std::string> records;
  for (const Place& place : places_of(key)) {
    try {
      const std::string head = read_part(place.pack->heads, place.head_offset, place.result.head_size);
      records.push_back(store::CompileHeader::decode(head, place.result.id).decode_record(head));
    } catch (const Error& error) {
      lose_pack_or_rethrow(*place.pack, error);
    }
  }
  return records;
}

std::optional<store::EncodedCompile> CompilePackReader::fetch(const store::CompileId& id) {
  for (const Place& place : places_of(id.key)) {
    if (place.result.id != id) continue;
    KnownPack& pack = *place.pack;
    try {
      store::EncodedCompile result{.id = id,
                                   .head = read_part(pack.heads, place.head_offset, place.result.head_size),
                                   .body = read_part(pack.bodies, place.body_offset, place.result.body_size)};
      result.verify();
      note_use(pack);
      return result;
    } catch (const Error& error) {
      lose_pack_or_rethrow(pack, error);
      return fetch(id);  // another pack may have the result too
    }
  }
  return std::nullopt;
}

bool CompilePackReader::renew(const store::CompileId& id) {
  for (const Place& place : places_of(id.key)) {
    if (place.result.id != id) continue;
    note_use(*place.pack);
    return true;
  }
  return false;
}

}  // namespace slipway::cache
