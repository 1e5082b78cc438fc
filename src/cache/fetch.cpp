// Downloads file content from the shared caches (--cache-from) when the store, Slipway's local build
// cache, asks for content that it lacks. Content travels in "packs": compressed blobs that each hold one
// or more files.
//
// A failed download usually throws nothing here. The content just stays missing, and the store reports that
// as damage. The build then starts over (driver/repair.cpp), and treats the cache entries that list the lost
// pack as misses.

#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "cache/shared_cache.hpp"
#include "net/http.hpp"

namespace slipway::cache {
namespace {

// At least this many packs are fetched at once, even on a host with fewer cores.
constexpr unsigned kFewestParallelFetches = 4;
// A fetch of at least this size appears as a task in the progress output.
constexpr uint64_t kSmallestReportedFetch = 8 * kMiB;
// With less free space than this, a failed fetch is blamed on the local disk, and not on the cache.
constexpr uint64_t kLowLocalFreeSpace = 64 * kMiB;

}  // namespace

void SharedCache::fetch_contents(const store::ContentList& contents) {
  const std::vector<PackToFetch> packs = packs_to_fetch(contents);
  uint64_t total_size = 0;
  for (const PackToFetch& wanted : packs) total_size += wanted.pack.size;
  if (total_size == 0) return;

  const auto fetch_all = [&] {
    const auto fetch_nth = [&](size_t i) { fetch_pack_once(*packs[i].backend, packs[i].pack); };
    parallel_for(packs.size(), fetch_nth, std::max(kFewestParallelFetches, usable_cores()));
    store_.contents().flush();
  };

  if (total_size < kSmallestReportedFetch) {
    fetch_all();
  } else {
    const std::string title = "fetch " + format_size(total_size) + " from the shared cache";
    tasks_.perform(title, [&](const events::Tasks::Running&) { fetch_all(); });
  }
}

// Returns the packs to download, each listed once, so that the store gets all of `contents`.
std::vector<SharedCache::PackToFetch> SharedCache::packs_to_fetch(const store::ContentList& contents) {
  const std::vector<bool> is_present = store_.contents().has_all(contents);
  std::vector<PackToFetch> packs;
  std::set<Digest> listed_packs;
  for (size_t i = 0; i < contents.size(); ++i) {
    if (is_present[i]) continue;
    const auto& [content, size] = contents[i];
    std::optional<PackToFetch> wanted = locate_pack(content);
    if (!wanted || listed_packs.contains(wanted->pack.digest)) continue;

    // has_all() misses content that has not been flushed yet, so has() must confirm that it is absent.
    if (store_.contents().has(content, size)) continue;
    listed_packs.insert(wanted->pack.digest);
    packs.push_back(std::move(*wanted));
  }
  return packs;
}

// The first cache that is known to have the content wins.
std::optional<SharedCache::PackToFetch> SharedCache::locate_pack(const Digest& content) {
  for (const std::unique_ptr<Backend>& backend : backends_) {
    std::optional<image::Descriptor> pack = backend->pack_of(content);
    if (pack) return PackToFetch{.backend = backend.get(), .pack = std::move(*pack)};
  }
  return std::nullopt;
}

// Several stages may need the same pack at the same time. The first thread fetches, and the others wait.
void SharedCache::fetch_pack_once(Backend& backend, const image::Descriptor& pack) {
  const std::lock_guard pack_lock(pack_mutexes_[pack.digest]);
  {
    const std::lock_guard lock(mutex_);
    if (fetched_packs_.contains(pack.digest)) return;
  }

  try {
    if (!backend.is_enabled(Access::Read)) throw Error(Fault::Host, "the cache is down");
    backend.fetch_pack(pack);
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    if (free_space(store_.local()) < kLowLocalFreeSpace) throw;
    handle_lost_pack(backend, pack, error);
    return;
  }

  const std::lock_guard lock(mutex_);
  fetched_packs_.insert(pack.digest);
}

void SharedCache::handle_lost_pack(Backend& backend, const image::Descriptor& pack, const Error& error) {
  has_missing_content_ = true;
  backend.mark_lost(pack);

  const bool is_network_error = dynamic_cast<const net::NetworkError*>(&error) != nullptr;
  if (is_network_error || !backend.is_enabled(Access::Read)) {
    handle_failure(backend, Access::Read, error);
  } else {
    tasks_.warn({.message = fmt::format("the shared cache {} has lost files, so their steps run again: {}",
                                        backend.location().display_name(), error.what())});
  }
}

}  // namespace slipway::cache
