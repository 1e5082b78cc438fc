// Runs a garbage collection of the store, Slipway's local directory of images and cached steps. Lists the
// store's "items" (what is kept or evicted as a whole, such as a step or a cache mount), chooses the items to
// evict so that the store fits a size budget, and deletes those items and all unreferenced data.

#include "store/gc/collector.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "store/gc/eviction_order.hpp"
#include "store/gc/sweep.hpp"
#include "store/gc/verify.hpp"

namespace slipway::store {
namespace {

// Whether a broken item counts in GcResult::broken. Leftover files of finished steps are no loss, and overlay
// lower directories and compressed layers are made again from what the store still has.
bool is_lost_result(const GcItem& item) {
  return item.directory.empty() && item.category != GcCategory::CompressedLayers;
}

// Marks the items to evict, and adds up the sizes. Changes nothing on the disk.
class EvictionPlanner {
 public:
  explicit EvictionPlanner(GcScan& scan) : scan_(scan) {}

  GcResult plan(std::optional<uint64_t> budget) {
    measure_items();
    measure_index();
    for (const GcResult::Share& share : result_.shares) result_.after += share.size;
    const uint64_t garbage_size = measure_garbage();
    result_.before = result_.after + garbage_size;

    evict_broken_items();
    if (budget) evict_to_fit(*budget);

    result_.damage = scan_.damage;
    return result_;
  }

 private:
  // Returns the category's totals in the result, adding them if they are new. The reference is valid until
  // another category is added.
  GcResult::Share& share_of(GcCategory category) {
    const auto share = std::ranges::find(result_.shares, category, &GcResult::Share::kind);
    if (share != result_.shares.end()) return *share;
    result_.shares.push_back({.kind = category, .category = gc_category_name(category)});
    return result_.shares.back();
  }

  void measure_items() {
    std::set<const SharedData*> counted;
    for (const GcItem& item : scan_.items) {
      GcResult::Share& share = share_of(item.category);
      ++share.items;
      share.size += item.directory_size;
      if (item.is_protected) result_.protected_size += item.directory_size;

      for (const SharedData* data : item.data) {
        const bool is_first_reference = counted.insert(data).second;
        if (!is_first_reference) continue;
        share.size += data->size;
        if (data->is_protected) result_.protected_size += data->size;
      }
    }
  }

  void measure_index() {
    share_of(GcCategory::Index).size = scan_.index_overhead;
    result_.protected_size += scan_.index_overhead;
  }

  // Returns the size of the data that no item refers to. All such data is removed.
  uint64_t measure_garbage() {
    GcResult::Share& garbage = share_of(GcCategory::Garbage);
    for (const SharedDataMap* listed : {&scan_.blobs, &scan_.contents}) {
      for (const auto& [digest, data] : *listed) {
        if (data.reference_count > 0) continue;
        ++garbage.items;
        garbage.size += data.size;
      }
    }
    garbage.removed = garbage.items;
    return garbage.size;
  }

  void evict_broken_items() {
    for (GcItem& item : scan_.items) {
      if (!item.is_broken) continue;
      evict(item);
      if (is_lost_result(item)) ++result_.broken;
    }
  }

  void evict_to_fit(uint64_t budget) {
    for (const size_t position : eviction_order(scan_)) {
      if (result_.after <= budget) break;
      GcItem& item = scan_.items[position];
      if (item.is_protected || item.is_evicted) continue;

      // An item that frees nothing is kept, unless a budget of 0 asks for everything to go.
      if (budget == 0 || item.evictable_size() > 0) evict(item);
    }
  }

  void evict(GcItem& item) {
    item.is_evicted = true;
    ++share_of(item.category).removed;
    result_.after -= item.directory_size;

    for (SharedData* data : item.data) {
      --data->reference_count;
      if (data->reference_count == 0) result_.after -= data->size;
    }
  }

  GcScan& scan_;
  GcResult result_;
};

// The files in a lower directory are copies of stored content, which a failing disk may have changed without
// a trace. They are not hashed, because the directory costs less to write again.
void mark_unverified_items_broken(GcScan& scan, const Verification& verification) {
  for (GcItem& item : scan.items) {
    if (item.category == GcCategory::LowerDirectories && !item.is_protected) item.is_broken = true;
    if (verification.damaged_steps.contains(item.directory)) item.is_broken = true;
  }
}

bool has_removed_compiles(const GcResult& result) {
  const auto share = std::ranges::find(result.shares, GcCategory::Compiles, &GcResult::Share::kind);
  return share != result.shares.end() && share->removed > 0;
}

// Takes no lock, so the sizes are approximate while other processes change the store.
GcResult plan_without_removing(Store& store, std::optional<uint64_t> budget) {
  const Lease::Suspension no_pins(store.lease());
  GcScan scan = scan_store(store);
  store.contents().flush();
  return EvictionPlanner(scan).plan(budget);
}

}  // namespace

GcResult collect_garbage(Store& store, const GcOptions& options) {
  store.contents().flush();
  if (options.dry_run) return plan_without_removing(store, options.budget);

  std::optional<Verification> verification;
  if (options.verify_mode == VerifyMode::Hashes) verification = verify_store(store);

  // Declared before the lock, so that the evicted directories are deleted after other processes have resumed.
  const TempDir holding_directory = store.scratch();
  std::optional<Lease::Exclusive> exclusive_lock(std::in_place, store.lease());

  GcScan scan = scan_store(store);
  if (verification) {
    mark_unverified_items_broken(scan, *verification);
    scan.damage.insert(scan.damage.begin(), verification->damage.begin(), verification->damage.end());
  }
  GcResult result = EvictionPlanner(scan).plan(options.budget);

  // The scan has queued a database record with the current mtime of each large file that it hashed
  // and found intact.
  store.contents().flush();
  sweep(store, scan, holding_directory.path());

  // Removing thousands of empty directories is slow, and needs no lock.
  exclusive_lock.reset();
  if (has_removed_compiles(result)) store.compiles().remove_leftovers();
  return result;
}

}  // namespace slipway::store
