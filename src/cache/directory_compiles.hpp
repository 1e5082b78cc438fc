#pragma once

// The results of compiles in a shared cache that is a directory. Each result is a file, as in the store
// (store/compile_directory.hpp). Other hosts see a result as soon as put() returns.

#include <mutex>
#include <set>
#include <utility>

#include "cache/compile_storage.hpp"
#include "store/compile_directory.hpp"

namespace slipway::cache {

class DirectoryCompiles final : public CompileStorage {
 public:
  DirectoryCompiles(store::CompileDirectory directory, DamageHandler on_damage)
      : directory_(std::move(directory)), on_damage_(std::move(on_damage)) {}

  std::vector<std::string> find_records(const Digest& key) override;
  std::optional<store::EncodedCompile> fetch(const store::CompileId& id) override;
  bool renew(const store::CompileId& id) override;
  void put(const store::EncodedCompile& result) override;

 private:
  void report_damage(const store::CompileId& id, Error error);

  store::CompileDirectory directory_;
  DamageHandler on_damage_;

  std::mutex mutex_;  // guards `damaged_`
  std::set<store::CompileId> damaged_;
};

}  // namespace slipway::cache
