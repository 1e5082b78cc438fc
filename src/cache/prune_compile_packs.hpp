#pragma once

// The part of pruning a registry that concerns the results of compiles. Those are kept or removed by whole
// "packs". The remaining packs are listed in as few new "indexes" as possible (cache/compile_index.hpp), and
// the tags of the old indexes are then deleted.
//
// A running build may list a removed pack again in its next index. The next pruning removes the pack again.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cache/compile_index.hpp"
#include "cache/retention.hpp"

namespace slipway::cache {

class CompilePackPruner {
 public:
  // Reads the indexes among `tags`, and checks that the registry has their packs.
  CompilePackPruner(const CacheRepository& cache, const std::vector<std::string>& tags);

  // The intact packs, by their names.
  EntrySummaries summaries() const;
  // Returns false if `name` is not an intact pack. Changes nothing in the registry.
  bool drop(const Digest& name);

  size_t result_count() const { return result_count_; }
  // Includes the results of lost packs.
  size_t dropped_result_count() const;

  // Makes the registry list only the packs that were not dropped.
  void rewrite(const std::function<void(const std::vector<std::string>& tags)>& delete_tags) const;

 private:
  void drop_lost_packs();
  std::vector<CompilePacks> plan_indexes() const;
  void write_index(const CompilePacks& packs) const;

  const CacheRepository& cache_;
  CompileIndexTags tags_;
  std::map<Digest, CompilePack> packs_;  // by name
  size_t result_count_ = 0;
  bool needs_new_indexes_ = false;
};

}  // namespace slipway::cache
