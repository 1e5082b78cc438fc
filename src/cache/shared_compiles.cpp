// Asks each shared cache in turn for the results of compiles, and turns the caches' failures into warnings.

#include "cache/shared_compiles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "registry/errors.hpp"

namespace slipway::cache {
namespace {

// Whether the cached results of steps would meet the same failure. Not every failure of a registry counts:
// the registry may refuse only the requests that compiles need, such as listing tags. And a build that only
// reads a registry may get its steps from a mirror, while the list of tags never comes from a mirror.
bool affects_steps_too(const Backend& backend, const std::exception& exception) {
  // In a directory, one subdirectory of another user can cause the failure.
  if (!backend.location().name || !backend.is_enabled(Access::Write)) return false;
  if (const auto* refusal = dynamic_cast<const registry::ResponseError*>(&exception)) {
    return refusal->status() > registry::kInternalServerError;
  }
  return dynamic_cast<const net::NetworkError*>(&exception) != nullptr;
}

}  // namespace

SharedCompiles::SharedCompiles(store::Store& store, const std::vector<std::unique_ptr<Backend>>& backends,
                               events::Tasks& tasks, const StopSource& upload_stop, OutageHandler on_outage)
    : tasks_(tasks), on_outage_(std::move(on_outage)) {
  for (const std::unique_ptr<Backend>& backend : backends) {
    Cache& cache = caches_.emplace_back();
    cache.backend = backend.get();
    const auto on_damage = [this, &cache](const Error& error) { warn_of_damage(cache, error); };
    cache.storage = backend->storage()->open_compiles(store, on_damage);

    const auto on_failure = [this, &cache](const std::exception& exception) {
      handle_failure(cache, Access::Write, exception);
    };
    cache.publisher.emplace(store.compiles(), *cache.storage, upload_stop, on_failure);
  }
}

void SharedCompiles::warn_of_damage(Cache& cache, const Error& error) {
  if (cache.has_shown_damage.exchange(true)) return;
  tasks_.warn({.message = fmt::format("the shared cache {} has lost results of compiles: {}",
                                      cache.backend->location().display_name(), error.what())});
}

void SharedCompiles::handle_failure(Cache& cache, Access access, const std::exception& exception) {
  if (access == Access::Read && cache.has_failed_to_read.exchange(true)) return;
  Backend& backend = *cache.backend;
  if (!backend.is_enabled(access)) return;  // a step has met the failure, and has warned

  const Error error = to_error(exception);
  if (affects_steps_too(backend, exception) && on_outage_(backend, access, error)) return;

  const char* action = access == Access::Read ? "read from" : "written to";
  tasks_.warn({.message = fmt::format("the results of compiles cannot be {} the shared cache {}: {}", action,
                                      backend.location().display_name(), error.what()),
               .remedy = error.remedy()});
}

std::vector<std::string> SharedCompiles::find_records(const Digest& key) {
  std::vector<std::string> records;
  for (Cache& cache : caches_) {
    if (!cache.is_readable()) continue;
    try {
      for (std::string& record : cache.storage->find_records(key)) {
        if (std::ranges::count(records, record) == 0) records.push_back(std::move(record));
      }
    } catch (const std::exception& exception) {
      throw_if_interrupted();
      handle_failure(cache, Access::Read, exception);
    }
  }
  return records;
}

std::optional<store::EncodedCompile> SharedCompiles::fetch(const store::CompileId& id) {
  for (Cache& cache : caches_) {
    if (!cache.is_readable()) continue;
    try {
      if (std::optional<store::EncodedCompile> result = cache.storage->fetch(id)) return result;
    } catch (const std::exception& exception) {
      throw_if_interrupted();
      handle_failure(cache, Access::Read, exception);
    }
  }
  return std::nullopt;
}

void SharedCompiles::expect_new_results() {
  for (Cache& cache : caches_) cache.storage->expect_new_results();
}

void SharedCompiles::publish(const store::CompileId& id, CompileOrigin origin,
                             const Destinations& destinations) {
  for (Cache& cache : caches_) {
    if (!destinations.includes(cache.backend->location())) continue;
    if (cache.backend->is_enabled(Access::Write)) cache.publisher->publish(id, origin);
  }
}

std::vector<std::future<void>> SharedCompiles::flush() {
  std::vector<std::future<void>> flushes;
  for (Cache& cache : caches_) {
    if (std::optional<std::future<void>> done = cache.publisher->flush()) flushes.push_back(std::move(*done));
  }
  return flushes;
}

}  // namespace slipway::cache
