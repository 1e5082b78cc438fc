// Finds the packs of compile results in a registry, and replaces their indexes after some packs were dropped.

#include "cache/prune_compile_packs.hpp"

#include "base/parallel.hpp"
#include "cache/storage.hpp"
#include "image/manifest.hpp"

namespace slipway::cache {
namespace {

// More requests at once check a large cache sooner, but are more likely to meet a registry's rate limit.
constexpr unsigned kParallelPackChecks = 8;

// A response to HEAD does not tell a missing blob from a denial, so a failed HEAD is followed by a download.
bool is_blob_lost(registry::Repository& repository, const image::Descriptor& blob) {
  try {
    if (repository.has_whole_blob(blob)) return false;
    NullWriter nowhere;
    copy(*image::open_verified(repository, blob), nowhere);
    return false;
  } catch (const Error& error) {
    if (!shows_damage(error)) throw;
    return true;
  }
}

std::vector<std::string> names_of_tags(const std::vector<CompileIndexTag>& tags) {
  std::vector<std::string> names;
  for (const CompileIndexTag& tag : tags) names.push_back(tag.tag);
  return names;
}

}  // namespace

CompilePackPruner::CompilePackPruner(const CacheRepository& cache, const std::vector<std::string>& tags)
    : cache_(cache), tags_(CompileIndexTags::among(cache, tags)) {
  for (const std::optional<CompilePacks>& index : read_compile_indexes(cache_, tags_.current)) {
    if (!index) {
      needs_new_indexes_ = true;
      continue;
    }
    for (const CompilePack& pack : *index) packs_.emplace(pack.name(), pack);
  }
  for (const auto& [name, pack] : packs_) result_count_ += pack.results.size();
  drop_lost_packs();
}

void CompilePackPruner::drop_lost_packs() {
  std::vector<const CompilePack*> packs;
  for (const auto& [name, pack] : packs_) packs.push_back(&pack);

  // Threads cannot share a vector<bool>.
  std::vector<char> is_lost(packs.size());
  const auto check_nth = [&](size_t i) {
    registry::Repository& repository = cache_.repository();
    is_lost[i] = is_blob_lost(repository, packs[i]->heads) || is_blob_lost(repository, packs[i]->bodies);
  };
  parallel_for(packs.size(), check_nth, kParallelPackChecks);

  for (size_t i = 0; i < packs.size(); ++i) {
    const Digest name = packs[i]->name();
    if (is_lost[i]) drop(name);
  }
}

EntrySummaries CompilePackPruner::summaries() const {
  EntrySummaries summaries;
  for (const auto& [name, pack] : packs_) {
    summaries[name] = {
        .blobs = {{pack.heads.digest, pack.heads.size}, {pack.bodies.digest, pack.bodies.size}},
        .last_use = pack.written};
  }
  return summaries;
}

bool CompilePackPruner::drop(const Digest& name) {
  if (packs_.erase(name) == 0) return false;
  needs_new_indexes_ = true;
  return true;
}

size_t CompilePackPruner::dropped_result_count() const {
  size_t count = result_count_;
  for (const auto& [name, pack] : packs_) count -= pack.results.size();
  return count;
}

std::vector<CompilePacks> CompilePackPruner::plan_indexes() const {
  std::vector<CompilePacks> indexes;
  for (const auto& [name, pack] : packs_) {
    if (indexes.empty() || is_compile_index_full(indexes.back(), pack)) indexes.emplace_back();
    indexes.back().push_back(pack);
  }
  return indexes;
}

// A registry that allows fewer layers gets the packs in halves.
void CompilePackPruner::write_index(const CompilePacks& packs) const {
  try {
    write_compile_index(cache_, new_compile_series(), packs);
  } catch (const EntryRefused&) {
    if (packs.size() == 1) throw;
    const auto middle = packs.begin() + std::ssize(packs) / 2;
    write_index({packs.begin(), middle});
    write_index({middle, packs.end()});
  }
}

// The new indexes are written before the current indexes are deleted, so nothing is lost if pruning is
// killed.
void CompilePackPruner::rewrite(
    const std::function<void(const std::vector<std::string>& tags)>& delete_tags) const {
  delete_tags(names_of_tags(tags_.outdated));

  const std::vector<CompilePacks> indexes = plan_indexes();
  if (!needs_new_indexes_ && indexes.size() >= tags_.current.size()) return;
  for (const CompilePacks& packs : indexes) write_index(packs);
  delete_tags(names_of_tags(tags_.current));
}

}  // namespace slipway::cache
