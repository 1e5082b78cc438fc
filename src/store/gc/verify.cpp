// Checks everything in the store, Slipway's local data directory, that a step can see or an image can hold.
// Builds and other collections may run meanwhile, so whatever was listed may be gone when its turn comes.

#include "store/gc/verify.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <utility>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "store/fingerprint.hpp"
#include "store/gc/scan.hpp"
#include "store/inventory.hpp"

namespace slipway::store {
namespace {

// Returns true for data that has been removed since the listing.
bool verify_data(Store& store, const Digest& digest, SharedData::Form form) {
  if (form == SharedData::Form::Blob) {
    return !is_file(store.blobs().path_of(digest)) || store.blobs().verify(digest);
  }

  // Small content is a row of the index, and large content is a file (an "object"). ContentStore::verify()
  // uses the size only to choose between the two. The listed size would not do, since a damaged object may
  // have shrunk enough to pass for small content.
  const uint64_t nominal_size = form == SharedData::Form::Object ? ContentStore::kLargeSize : 1;
  const bool is_recorded = store.index().has(RecordKind::Content, digest.bytes());
  return !is_recorded || store.contents().verify(digest, nominal_size);
}

void hash_shared_data(Store& store, Verification& found) {
  const GcScan listing = list_shared_data(store);
  std::vector<std::pair<Digest, SharedData::Form>> data;
  for (const SharedDataMap* listed : {&listing.blobs, &listing.contents}) {
    for (const auto& [digest, shared] : *listed) data.emplace_back(digest, shared.form);
  }

  // Threads cannot share a vector<bool>.
  std::vector<char> is_intact(data.size());
  parallel_for(data.size(),
               [&](size_t i) { is_intact[i] = verify_data(store, data[i].first, data[i].second); });
  for (size_t i = 0; i < data.size(); ++i) {
    if (!is_intact[i]) found.damage.push_back(data[i].first.str() + " was damaged");
  }
}

void check_compiles(Store& store, Verification& found) {
  const CompileDirectory& compiles = store.compiles();
  const std::vector<CompileFile> files = compiles.list_all();
  std::vector<char> is_damaged(files.size());
  parallel_for(files.size(), [&](size_t i) {
    try {
      compiles.read(files[i].id);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::DamagedData) throw;
      compiles.remove(files[i].id);
      is_damaged[i] = true;
    }
  });
  for (size_t i = 0; i < files.size(); ++i) {
    if (is_damaged[i]) found.damage.push_back(compiles.path_of(files[i].id).string() + " was damaged");
  }
}

void check_lower_directories(Store& store, Verification& found) {
  const fs::path parent = store.local() / kTreesDirectory;
  for (const std::string& name : list_directory_if_exists(parent)) {
    const auto recorded_fingerprint = [&] {
      return DirectoryRecord::parse(store.index().get(RecordKind::Directory, name).value_or("")).fingerprint;
    };
    const std::optional<Digest> expected = recorded_fingerprint();
    if (!expected || fingerprint_of(parent / name, store.owners()).digest == *expected) continue;

    const bool was_replaced_meanwhile = recorded_fingerprint() != expected || !fs::exists(parent / name);
    if (!was_replaced_meanwhile) found.damage.push_back((parent / name).string() + " was damaged");
  }
}

void check_cache_mounts(Store& store, Verification& found) {
  const fs::path parent = store.local() / kCachesDirectory;
  for (const std::string& name : list_directory_if_exists(parent)) {
    if (store.cache_mount_guard().verify(parent / name) == CacheState::Kept) continue;
    found.damage.push_back((parent / name).string() + " was damaged");
  }
}

// A running step holds an exclusive lock on its directory, and so does a process that removes the directory.
void check_failed_steps(Store& store, Verification& found) {
  const fs::path parent = store.local() / kStepsDirectory;
  for (const std::string& name : list_directory_if_exists(parent)) {
    const fs::path directory = parent / name;
    const Fd lock(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), directory);
    if (!lock || !lock.try_lock(LOCK_SH)) continue;

    const Inventory inventory = Inventory::of_upper_directory(directory / "upper", store.owners());
    if (inventory.check() != Inventory::Verdict::Damaged) continue;
    found.damage.push_back(directory.string() + " was damaged");
    found.damaged_steps.insert(directory);
  }
}

}  // namespace

Verification verify_store(Store& store) {
  const Lease::Suspension no_pins(store.lease());
  if (!store.index().check_integrity()) {
    throw Error(Fault::Host, "the store's index is damaged")
        .remedy("the next command starts a new index; images stay, and steps will run again");
  }

  Verification found;
  hash_shared_data(store, found);
  for (const fs::path& file : store.tags().remove_damaged()) {
    found.damage.push_back("the image name in " + file.string() + " was damaged");
  }
  check_compiles(store, found);
  check_lower_directories(store, found);
  check_cache_mounts(store, found);
  check_failed_steps(store, found);
  store.contents().flush();
  return found;
}

}  // namespace slipway::store
