#pragma once

// A team's bulletin board in a shared cache that is a repository in a registry.
//
// A bulletin is an annotation of a small manifest. The manifest has the tag of an entry, so pruning removes
// an old bulletin like any old entry. A job replaces its tag with each post, and downloads the manifests that
// have changed. So the registry must allow a tag to change, and must not ration pulls.

#include <map>

#include "cache/bulletin_board.hpp"
#include "cache/cache_repository.hpp"

namespace slipway::cache {

class RegistryBoard final : public BulletinBoard {
 public:
  // `cache` must outlive the object.
  RegistryBoard(const CacheRepository& cache, const Digest& team) : cache_(cache), team_(team) {}

  void post(unsigned job, const std::string& text) override;
  std::vector<std::optional<std::string>> read(const std::vector<unsigned>& jobs) override;
  std::chrono::milliseconds shortest_interval() const override;

 private:
  struct LastRead {
    std::optional<Digest> manifest;
    std::optional<std::string> text;
  };

  std::string tag_of(unsigned job) const;
  void read_if_changed(unsigned job, LastRead& last) const;
  void delete_replaced_manifest(const Digest& manifest);

  const CacheRepository& cache_;
  Digest team_;
  std::map<unsigned, LastRead> last_reads_;  // by job
  std::optional<Digest> posted_manifest_;
  bool may_delete_ = true;
};

}  // namespace slipway::cache
