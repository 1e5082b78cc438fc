#pragma once

// The results of compiles in a shared cache that is a repository in a registry. Results are collected into
// "packs" (cache/compile_index.hpp), and a pack is uploaded when it is a few seconds old, or large.

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cache/compile_pack_reader.hpp"

namespace slipway::cache {

class RegistryCompiles final : public CompileStorage {
 public:
  RegistryCompiles(RegistryStorage& storage, store::Store& store, DamageHandler on_damage)
      : cache_(storage.cache()), reader_(storage, store, std::move(on_damage)) {}

  std::vector<std::string> find_records(const Digest& key) override { return reader_.find_records(key); }
  std::optional<store::EncodedCompile> fetch(const store::CompileId& id) override {
    return reader_.fetch(id);
  }
  void expect_new_results() override { reader_.expect_new_results(); }
  bool renew(const store::CompileId& id) override { return own_results_.contains(id) || reader_.renew(id); }
  void put(const store::EncodedCompile& result) override;
  std::optional<Clock::time_point> flush_time() const override { return open_pack_.flush_time; }
  void flush() override;

 private:
  struct OpenPack {
    std::vector<PackedCompile> results;
    std::string heads;
    std::string bodies;
    std::optional<Clock::time_point> flush_time;

    uint64_t size() const { return heads.size() + bodies.size(); }
  };

  void add_to_index(const CompilePack& pack);

  const CacheRepository& cache_;
  CompilePackReader reader_;

  std::set<store::CompileId> own_results_;  // all that put() has been given
  OpenPack open_pack_;
  std::string series_;
  CompilePacks packs_of_series_;
};

}  // namespace slipway::cache
