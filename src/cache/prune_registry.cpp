// Prunes a shared cache in a registry, by deleting the tags and manifests of entries. Other tags of the
// repository are left alone. No blob is deleted, because only the registry knows what else lists the blob.
//
// An entry's last use is the later of two times: when the entry was written, and what the "use logs" say
// (cache/cache_repository.hpp). Pruning merges those logs into one.

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "base/units.hpp"
#include "cache/cache_repository.hpp"
#include "cache/prune.hpp"
#include "cache/prune_compile_packs.hpp"
#include "registry/errors.hpp"

namespace slipway::cache {
namespace {

// More requests at once read a large cache sooner, but are more likely to meet a registry's rate limit.
constexpr unsigned kParallelPruneRequests = 8;
// How many characters an entry's name has at the end of a tag.
constexpr size_t kNameLengthInTag = 2 * Digest::kSize;

class RegistryPruner {
 public:
  RegistryPruner(CacheRepository cache, const PruneOptions& options)
      : cache_(std::move(cache)), options_(options) {}

  PruneResult run() {
    const std::vector<std::string> tags = cache_.repository().list_tags();
    sort_tags(tags);
    read_entries();
    PruneResult result{.entries = entries_.size() + damaged_.size()};

    // From here on, each pack of compile results is treated as an entry.
    CompilePackPruner packs(cache_, tags);
    entries_.merge(packs.summaries());
    apply_use_logs();
    date_undated_entries();

    result.before = total_size(entries_);
    for (const Digest& name : entries_to_remove(entries_, options_.limits)) {
      if (packs.drop(name)) {
        entries_.erase(name);
        continue;
      }
      if (!options_.dry_run && !delete_entry(name)) continue;
      entries_.erase(name);
      ++result.removed;
    }
    for (const Digest& name : damaged_) {
      if (options_.dry_run || try_to_delete_entry(name)) ++result.removed;
    }
    result.after = total_size(entries_);
    result.compiles = packs.result_count();
    result.removed_compiles = packs.dropped_result_count();
    if (options_.dry_run) return result;

    packs.rewrite([this](const std::vector<std::string>& old_tags) { delete_tags(old_tags); });
    merge_use_logs();
    return result;
  }

 private:
  registry::ManifestStatus status_of(const std::string& tag) const {
    return cache_.repository().manifest_status(tag, registry::Role::Writer);
  }

  void sort_tags(const std::vector<std::string>& tags) {
    for (const std::string& tag : tags) {
      if (const std::optional<Digest> name = cache_.name_in(tag)) {
        names_.push_back(*name);
      } else if (cache_.is_use_log(tag)) {
        use_logs_.push_back(tag);
      } else if (tag.size() > kNameLengthInTag) {
        foreign_tags_[tag.substr(tag.size() - kNameLengthInTag)].push_back(tag);
      }
    }
  }

  void read_entries() {
    std::mutex mutex;
    const auto read_nth = [&](size_t i) {
      const std::string tag = cache_.tag_of(names_[i]);
      const registry::ManifestStatus status = status_of(tag);
      std::optional<EntrySummary> entry;
      try {
        const std::optional<std::string> manifest = cache_.download_manifest(tag, status);
        if (!manifest) return;
        entry = EntrySummary::of_manifest(*manifest);
      } catch (const Error& error) {
        if (!shows_damage(error)) throw;
      }

      const std::lock_guard lock(mutex);
      digests_[names_[i]] = status.digest;
      if (entry) {
        entries_[names_[i]] = std::move(*entry);
      } else {
        damaged_.push_back(names_[i]);
      }
    };
    parallel_for(names_.size(), read_nth, kParallelPruneRequests);
  }

  void apply_use_logs() {
    std::vector<UseTimes> logs(use_logs_.size());
    const auto read_nth = [&](size_t i) { logs[i] = cache_.read_use_log(use_logs_[i]); };
    parallel_for(logs.size(), read_nth, kParallelPruneRequests);

    for (const UseTimes& log : logs) {
      for (const auto& [name, time] : log) {
        logged_uses_[name] = std::max(logged_uses_[name], time);
        const auto entry = entries_.find(name);
        if (entry != entries_.end())
          entry->second.last_use = std::max(entry->second.last_use.value_or(0), time);
      }
    }
  }

  // Release 0.1.0 recorded no times. Its entries get the earliest time that is known, and age from there.
  void date_undated_entries() {
    int64_t earliest = now();
    for (const auto& [name, entry] : entries_)
      earliest = std::min(earliest, entry.last_use.value_or(earliest));

    for (auto& [name, entry] : entries_) {
      if (entry.last_use) continue;
      entry.last_use = earliest - 1;
      logged_uses_[name] = *entry.last_use;
      has_new_dates_ = true;
    }
  }

  // Returns false if a build has replaced the entry since the entry was read.
  bool delete_entry(const Digest& name) {
    const std::string tag = cache_.tag_of(name);
    const registry::ManifestStatus status = status_of(tag);
    if (status.state == registry::ManifestStatus::State::Absent) return true;
    if (status.digest != digests_.at(name)) return false;

    if (!is_shared_with_other_cache(name, status.digest)) {
      delete_tag_and_manifest(tag, status.digest);
      return true;
    }
    return try_to_delete_tag(tag);
  }

  // A registry may be unable to delete a manifest that it cannot read. A build replaces such an entry anyway.
  bool try_to_delete_entry(const Digest& name) {
    try {
      return delete_entry(name);
    } catch (const registry::ResponseError&) {
      return false;
    }
  }

  // Deleting a manifest deletes all its tags. Release 0.1.0 wrote equal manifests for equal entries of two
  // caches in one repository.
  bool is_shared_with_other_cache(const Digest& name, const std::optional<Digest>& manifest) {
    const auto has_same_manifest = [&](const std::string& tag) { return status_of(tag).digest == manifest; };
    return std::ranges::any_of(foreign_tags_[name.hex()], has_same_manifest);
  }

  bool try_to_delete_tag(const std::string& tag) {
    try {
      cache_.repository().delete_manifest(tag);
    } catch (const registry::ResponseError&) {
      return false;
    }
    // A registry that cannot delete tags may answer that the tag does not exist.
    return status_of(tag).state == registry::ManifestStatus::State::Absent;
  }

  // Some registries delete only tags, some delete only manifests, and some want the tag deleted first.
  void delete_tag_and_manifest(const std::string& tag, std::optional<Digest> manifest) {
    const bool is_tag_deleted = try_to_delete_tag(tag);
    try {
      if (!manifest && !is_tag_deleted) manifest = cache_.repository().resolve(tag);
      if (manifest) cache_.repository().delete_manifest(manifest->str());
    } catch (const registry::ResponseError& error) {
      if (is_tag_deleted) return;
      const std::string cause = "the registry refuses to delete " + tag + ": " + error.what();
      throw registry::ResponseError(
          error.status(),
          Error(Fault::Host, cause)
              .remedy("allow deletion in the registry and for this account, or use the registry's own "
                      "retention policy"));
    }
  }

  // The merged log is written before the old logs are deleted, so no use is lost if pruning is killed.
  void merge_use_logs() {
    // Drop the uses of unknown entries. Such an entry may have been written after the tags were listed.
    // Losing its use does no harm, because the time at which the entry was written is recent too.
    const size_t outdated_count =
        std::erase_if(logged_uses_, [&](const auto& use) { return !entries_.contains(use.first); });
    if (use_logs_.size() <= 1 && outdated_count == 0 && !has_new_dates_) return;

    if (!logged_uses_.empty()) cache_.write_use_log(logged_uses_);
    delete_tags(use_logs_);
  }

  // For tags whose manifests have no other tag.
  void delete_tags(const std::vector<std::string>& tags) {
    const auto delete_nth = [&](size_t i) {
      const registry::ManifestStatus status = status_of(tags[i]);
      if (status.state == registry::ManifestStatus::State::Present)
        delete_tag_and_manifest(tags[i], status.digest);
    };
    parallel_for(tags.size(), delete_nth, kParallelPruneRequests);
  }

  CacheRepository cache_;
  const PruneOptions& options_;

  std::vector<Digest> names_;
  std::vector<std::string> use_logs_;
  // The tags that may be entries of other caches, by the hex digits of the entry's name.
  std::map<std::string, std::vector<std::string>> foreign_tags_;

  EntrySummaries entries_;
  std::vector<Digest> damaged_;
  std::map<Digest, std::optional<Digest>> digests_;  // of each entry's manifest, by the entry's name
  UseTimes logged_uses_;
  bool has_new_dates_ = false;
};

}  // namespace

PruneResult prune_registry(const Location& location, registry::Registries& registries,
                           const PruneOptions& options) {
  return RegistryPruner(CacheRepository(location, registries), options).run();
}

}  // namespace slipway::cache
