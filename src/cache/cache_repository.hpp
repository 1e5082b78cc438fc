#pragma once

// The tags and manifests of a shared build cache in a registry. TAG is the tag in the cache's name.
//
//   TAG-v1-NAME      an entry, or a job's bulletin (cache/registry_board.hpp)
//   TAG-used1-ID     a "use log", which says when builds last used some entries. ID is random.
//   TAG-cc1-...      an index of the results of compiles (cache/compile_index.hpp)
//
// Each entry and each log has a tag of its own. If all were listed under a single tag, concurrent writers
// would overwrite each other's additions, and a registry with immutable tags would refuse every change.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "cache/location.hpp"
#include "registry/registries.hpp"

namespace slipway::cache {

// The time of each entry's last use, in nanoseconds since 1970, by the entry's name.
using UseTimes = std::map<Digest, int64_t>;

// Thread-safe.
class CacheRepository {
 public:
  CacheRepository(const Location& location, registry::Registries& registries);

  registry::Repository& repository() const { return *repository_; }
  // The same for all spellings of the cache's name, and different for every other cache.
  const std::string& identity() const { return identity_; }

  std::string tag_of(const Digest& name) const { return entry_prefix_ + name.hex(); }
  // The entry that a tag stands for. Returns nullopt for any tag that is not an entry of this cache.
  std::optional<Digest> name_in(const std::string& tag) const;
  bool is_use_log(const std::string& tag) const;
  const std::string& compile_index_prefix() const { return compile_index_prefix_; }

  // Downloads the manifest that `status` describes, which counts as a pull.
  // Returns nullopt if there is no manifest. Throws Fault::Input if the manifest is damaged.
  std::optional<std::string> download_manifest(const std::string& tag,
                                               const registry::ManifestStatus& status) const;
  void upload_manifest(const std::string& tag, const std::string& manifest) const;

  void write_use_log(const UseTimes& uses) const;
  // A damaged log reads as empty.
  UseTimes read_use_log(const std::string& tag) const;

 private:
  std::shared_ptr<registry::Repository> repository_;
  std::string entry_prefix_;
  std::string use_log_prefix_;
  std::string compile_index_prefix_;
  std::string identity_;
};

// Whether the failure to read a blob or a manifest shows that the registry lacks an intact copy.
// Any other failure, such as a broken connection, says nothing about the copy.
bool shows_damage(const Error& error);

}  // namespace slipway::cache
