#include "store/gc/collector.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "store/encoding.hpp"

namespace slipway::store {
namespace {

class Collector {
 public:
  Collector(Store& store, VerifyMode verify_mode)
      : store_(store), scan_(store, verify_mode), items_(scan_.items), gone_(items_.size()) {
    for (size_t i = 0; i < items_.size(); ++i) {
      if (!items_[i].name.second.empty()) by_name_[items_[i].name] = i;
      for (Bytes* bytes : items_[i].holds) ++bytes->holders;
    }
    // What a running command holds stays, but not all that once led to it.
    for (const Item& item : items_) {
      if (!item.is_protected || !item.name.second.empty()) continue;
      for (const ItemId& need : item.needs) {
        if (by_name_.contains(need)) items_[by_name_[need]].is_protected = true;
      }
    }
    for (const Item& item : items_) {
      for (Bytes* bytes : item.holds) bytes->is_protected |= item.is_protected;
    }
    // Small files inside directories may be damaged too, and directories cost little to write again.
    for (Item& item : items_)
      item.is_broken |=
          verify_mode == VerifyMode::Hashes && item.name.first == RecordKind::Directory && !item.is_protected;
  }

  GcResult choose(std::optional<uint64_t> budget) {
    count();
    for (size_t i = 0; i < items_.size(); ++i) {
      if (items_[i].is_broken) evict(i);
      if (items_[i].is_broken && items_[i].directory.empty() && items_[i].name.first != RecordKind::Layer)
        ++result_.broken;
    }
    for (const size_t i : by_worth()) {
      if (!budget || result_.after <= *budget) break;
      if (!items_[i].is_protected && !gone_[i] && (*budget == 0 || size_of(items_[i]) > 0)) evict(i);
    }
    result_.damage = scan_.damage;
    return result_;
  }

  // Records go before the files that they name, so that a kill at any moment leaves a sound store.
  // Directories are only moved to `bin`, unless the disk is too full to go on.
  void remove(const fs::path& bin) {
    std::map<RecordKind, std::vector<std::string>> records;
    for (size_t i = 0; i < items_.size(); ++i) {
      if (!gone_[i]) continue;
      if (const fs::path& directory = items_[i].directory; !directory.empty()) {
        std::error_code failure;
        fs::rename(directory, bin / std::to_string(i), failure);
        if (failure || free_space(bin) < 64 * kMiB)
          remove_tree(failure ? directory : bin / std::to_string(i));
      }
      if (!items_[i].name.second.empty()) records[items_[i].name.first].push_back(items_[i].name.second);
    }
    for (const auto& [kind, keys] : records) store_.index().erase_all(kind, keys);
    store_.index().flush_erasures();
    std::vector<std::string> contents;
    for (const auto& [digest, bytes] : scan_.contents) {
      if (bytes.holders == 0) contents.emplace_back(digest.bytes());
      if (bytes.holders == 0 && bytes.form == Bytes::Form::Object)
        fs::remove(store_.contents().directory() / ContentStore::object_name(digest));
    }
    for (const auto& [digest, bytes] : scan_.blobs) {
      if (bytes.holders == 0) fs::remove(store_.blobs().path_of(digest));
    }
    for (const fs::path& path : scan_.strays) remove_tree(path);
    store_.index().erase_all(RecordKind::Content, contents);
    forget_the_rest();
    store_.index().shrink();
  }

 private:
  GcResult::Share& share_of(const std::string& category) {
    const auto found = std::ranges::find(result_.shares, category, &GcResult::Share::category);
    return found != result_.shares.end() ? *found : result_.shares.emplace_back(GcResult::Share{category});
  }

  void count() {
    std::set<const Bytes*> counted;
    for (const Item& item : items_) {
      GcResult::Share& share = share_of(item.category);
      ++share.items;
      share.size += item.own_size;
      result_.protected_size += item.is_protected ? item.own_size : 0;
      for (const Bytes* bytes : item.holds) {
        if (!counted.insert(bytes).second) continue;
        share.size += bytes->size;
        result_.protected_size += bytes->is_protected ? bytes->size : 0;
      }
    }
    share_of("index").size = scan_.overhead;
    result_.protected_size += scan_.overhead;
    for (const GcResult::Share& share : result_.shares) result_.after += share.size;
    GcResult::Share& garbage = share_of("garbage");
    for (const auto* all : {&scan_.blobs, &scan_.contents}) {
      for (const auto& entry : *all) {
        if (entry.second.holders > 0) continue;
        garbage.size += entry.second.size;
        garbage.removed = ++garbage.items;
      }
    }
    result_.before = result_.after + garbage.size;
  }

  static uint64_t size_of(const Item& item) {
    uint64_t size = item.own_size;
    for (const Bytes* bytes : item.holds) size += bytes->is_protected ? 0 : bytes->size;
    return size;
  }

  // The least first. A step is worth at least as much as any that was built on it, and goes after those.
  std::vector<size_t> by_worth() const {
    std::vector<double> worth;
    for (const Item& item : items_) {
      const double days =
          static_cast<double>(std::max<int64_t>(0, now() - item.used)) / kNanosecondsPerSecond / 86400;
      const double per_byte =
          item.speed > 0 ? 1 / item.speed : item.seconds / static_cast<double>(size_of(item) + 1);
      worth.push_back(per_byte / (1 + days));
    }
    std::vector<size_t> order(items_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](size_t i) { return worth[i]; });
    std::vector<bool> raised(items_.size());
    for (const size_t first : order) {
      for (std::vector<size_t> pending{first}; !pending.empty();) {
        const size_t i = pending.back();
        pending.pop_back();
        // One that is kept in any case, or frees nothing, is never the reason to keep others.
        if (i == first && (items_[i].is_protected || items_[i].seconds < 1) && items_[i].directory.empty())
          continue;
        for (const ItemId& need : items_[i].needs) {
          const auto found = by_name_.find(need);
          if (found == by_name_.end() || raised[found->second]) continue;
          raised[found->second] = true;
          worth[found->second] = std::max(worth[found->second], worth[i] * 1.0001);
          pending.push_back(found->second);
        }
      }
    }
    std::ranges::sort(order, {}, [&](size_t i) { return worth[i]; });
    return order;
  }

  void evict(size_t i) {
    gone_[i] = true;
    ++share_of(items_[i].category).removed;
    result_.after -= items_[i].own_size;
    for (Bytes* bytes : items_[i].holds) result_.after -= --bytes->holders == 0 ? bytes->size : 0;
  }

  bool stays(const ItemId& name) const { return by_name_.contains(name) && !gone_[by_name_.at(name)]; }

  // Records that only speak of what is gone.
  void forget_the_rest() {
    const auto erase_unless = [&](RecordKind kind, size_t bytes,
                                  const std::function<bool(std::string_view, std::string_view)>& keeps) {
      std::vector<std::string> keys;
      store_.index().for_each(kind, bytes,
                              [&](std::string_view key, std::string_view value, uint64_t /*size*/) {
                                if (!keeps(key, value)) keys.emplace_back(key);
                              });
      store_.index().erase_all(kind, keys);
    };
    const auto is_held = [](const std::map<Digest, Bytes>& all, const std::optional<Digest>& digest) {
      return digest && all.contains(*digest) && all.at(*digest).holders > 0;
    };
    std::set<std::string, std::less<>> last_keys;
    store_.index().for_each(
        RecordKind::LastKey, Digest::kSize,
        [&](auto /*key*/, std::string_view value, auto /*size*/) { last_keys.emplace(value); });
    erase_unless(RecordKind::KeyInputs, 0, [&](std::string_view key, auto /*value*/) {
      return last_keys.contains(key) || stays({RecordKind::Step, std::string(key)});
    });
    erase_unless(RecordKind::Used, 0, [&](std::string_view key, auto /*value*/) {
      return stays({static_cast<RecordKind>(key.at(0)), std::string(key.substr(1))});
    });
    erase_unless(RecordKind::Piece, 100, [&](auto /*key*/, std::string_view value) {
      return is_held(scan_.blobs, Digest::try_parse(cut(value, ' ').before));
    });
    erase_unless(RecordKind::FileDigest, 100, [&](auto /*key*/, std::string_view value) {
      return value.size() > Digest::kSize &&
             is_held(scan_.contents, Digest::from_bytes(value.substr(value.size() - Digest::kSize)));
    });
  }

  Store& store_;
  GcScan scan_;
  std::vector<Item>& items_;
  std::vector<bool> gone_;
  std::map<ItemId, size_t> by_name_;
  GcResult result_;
};

}  // namespace

GcResult collect_garbage(Store& store, const GcOptions& options) {
  const TempDir bin = store.scratch();  // emptied once the others may go on
  store.contents().flush();
  const Lease::Exclusive alone(store.lease());
  if (options.verify_mode == VerifyMode::Hashes && !store.index().is_sound())
    throw Error(Fault::Host, "the store's index is damaged")
        .remedy("the next command starts a new one; images stay, and steps will run again");
  Collector collector(store, options.verify_mode);
  GcResult result = collector.choose(options.budget);
  store.contents().flush();
  if (!options.dry_run) collector.remove(bin.path());
  return result;
}

}  // namespace slipway::store
