// Opens the place in which machines share a build cache: a directory, or a repository in a registry.

#include "cache/storage.hpp"

#include "cache/directory_storage.hpp"
#include "cache/registry_storage.hpp"

namespace slipway::cache {

std::shared_ptr<Storage> open_storage(const Location& location, registry::Registries& registries,
                                      store::Index& index) {
  if (!location.name) return std::make_shared<DirectoryStorage>(location.directory);
  return std::make_shared<RegistryStorage>(CacheRepository(location, registries), index);
}

}  // namespace slipway::cache
