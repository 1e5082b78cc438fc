// Collects the results of compiles into packs, and adds each uploaded pack to this build's index.

#include "cache/registry_compiles.hpp"

#include "base/units.hpp"

namespace slipway::cache {
namespace {

// How long a result waits for other results, and so how much a killed build loses. Each pack costs about a
// dozen requests, and a tag until the cache is pruned.
constexpr std::chrono::seconds kLongestPackWait{5};
// Larger packs need fewer requests, but a reader who wants one result downloads more in vain.
constexpr uint64_t kLargestCompilePack = 16 * kMiB;
// Keeps a pack of tiny results from outgrowing an index.
constexpr size_t kMostResultsInPack = 2000;

}  // namespace

void RegistryCompiles::put(const store::EncodedCompile& result) {
  // A result that is larger than a pack gets a pack of its own.
  if (open_pack_.size() + result.head.size() + result.body.size() > kLargestCompilePack) flush();

  if (!open_pack_.flush_time) open_pack_.flush_time = Clock::now() + kLongestPackWait;
  open_pack_.results.push_back(
      {.id = result.id, .head_size = result.head.size(), .body_size = result.body.size()});
  open_pack_.heads += result.head;
  open_pack_.bodies += result.body;
  own_results_.insert(result.id);

  if (open_pack_.size() >= kLargestCompilePack || open_pack_.results.size() >= kMostResultsInPack) flush();
}

void RegistryCompiles::flush() {
  OpenPack pack = std::exchange(open_pack_, {});
  if (pack.results.empty()) return;
  add_to_index(
      upload_compile_pack(cache_, std::move(pack.results), std::move(pack.heads), std::move(pack.bodies)));
}

void RegistryCompiles::add_to_index(const CompilePack& pack) {
  if (!packs_of_series_.empty() && !is_compile_index_full(packs_of_series_, pack)) {
    packs_of_series_.push_back(pack);
    try {
      write_compile_index(cache_, series_, packs_of_series_);
      return;
    } catch (const EntryRefused&) {
      // The registry allows fewer layers, or an earlier pack has been pruned. A new series avoids both.
    }
  }
  series_ = new_compile_series();
  packs_of_series_ = {pack};
  write_compile_index(cache_, series_, packs_of_series_);
}

}  // namespace slipway::cache
