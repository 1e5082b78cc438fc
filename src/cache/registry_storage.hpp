#pragma once

// A shared build cache in a repository of a registry. cache/cache_repository.hpp describes the tags.
//
// A registry may count each download of a manifest against a limit on pulls, while asking for a manifest's
// digest is free. So the local store remembers each manifest, which is downloaded again only after a change.

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/once.hpp"
#include "cache/cache_repository.hpp"
#include "cache/storage.hpp"
#include "registry/errors.hpp"

namespace slipway::cache {

class RegistryStorage final : public Storage {
 public:
  RegistryStorage(CacheRepository cache, store::Index& index) : cache_(std::move(cache)), index_(index) {}

  void expect_writes() override { is_writer_ = true; }
  size_t pack_limit() const override;
  std::optional<std::string> find_manifest(const Digest& name) override;
  void put_manifest(const Digest& name, const std::string& manifest) override;
  bool put_blob(const image::Descriptor& blob, image::BlobSource& source) override;
  std::unique_ptr<Reader> open(const image::Descriptor& blob) override;
  bool still_has(const image::Descriptor& blob) override;
  bool verify(const image::Descriptor& blob) override;
  void mark_damaged(const Digest& blob) override;
  void note_use(const Digest& name) override;
  void save_uses() override;
  std::unique_ptr<CompileStorage> open_compiles(store::Store& store, DamageHandler on_damage) override;
  std::unique_ptr<BulletinBoard> open_board(const Digest& team) override;

  // For the results of compiles.
  const CacheRepository& cache() const { return cache_; }
  std::vector<std::string> list_tags();
  // Like note_use(), for a pack of results that was written at the time `written`.
  void note_use_of_pack(const Digest& name, int64_t written);

 private:
  // What the local store remembers about an entry.
  struct Memo {
    std::string manifest;
    int64_t known_use = 0;  // the latest use that the registry is known to have a record of
  };

  Memo recall(const Digest& name);
  void remember(const Digest& name, const Memo& memo);
  Digest memo_key(const Digest& name) const;

  registry::ManifestStatus status_of(const Digest& name);
  bool can_push();
  std::optional<std::string> download_manifest(const Digest& name, const registry::ManifestStatus& status);
  bool is_tag_immutable(const Digest& name, const std::string& refused_manifest, int status);
  void mark_present(const Digest& blob);

  CacheRepository cache_;
  store::Index& index_;
  std::atomic<bool> is_writer_ = false;
  std::atomic<bool> has_seen_damage_ = false;
  Once<bool> can_push_;

  std::mutex mutex_;                // guards the members below
  std::set<Digest> present_blobs_;  // checked or uploaded during this build
  UseTimes unsaved_uses_;
  std::optional<registry::ResponseError> pull_limit_error_;
};

}  // namespace slipway::cache
