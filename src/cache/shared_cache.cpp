// Opens the shared caches of a build (--cache-from and --cache-to), and looks up steps and images in them. At
// the end of the build, waits for the uploads, and records the fully downloaded hits in the "store",
// Slipway's local directory of images and cached steps.

#include "cache/shared_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/interrupt.hpp"
#include "cache/step_head.hpp"
#include "cache/upload_wait.hpp"
#include "image/manifest.hpp"

namespace slipway::cache {
namespace {

// The blobs of an image that was found in a shared cache. The local store is tried first.
class CachedImageBlobs final : public image::BlobSource {
 public:
  CachedImageBlobs(store::Store& store, std::shared_ptr<Storage> storage)
      : store_(store), storage_(std::move(storage)) {}

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override {
    if (store_.blobs().has(blob)) return store_.blobs().open(blob);
    return storage_->open(blob);
  }

 private:
  store::Store& store_;
  std::shared_ptr<Storage> storage_;
};

std::string describe_failure(const Backend& backend, Access access, const Error& error) {
  const char* action = access == Access::Read ? "read" : "written";
  return fmt::format("the shared cache {} cannot be {}: {}", backend.location().display_name(), action,
                     error.what());
}

}  // namespace

SharedCache::SharedCache(store::Store& store, registry::Registries& registries, const Locations& locations,
                         events::Tasks& tasks)
    : store_(store), tasks_(tasks) {
  for (const Location& location : locations.to) {
    find_or_add_backend(location, registries).set_enabled(Access::Write, true);
  }
  for (const Location& location : locations.from) {
    find_or_add_backend(location, registries).set_enabled(Access::Read, true);
  }
  compiles_.emplace(store, backends_, tasks, upload_stop_,
                    std::bind_front(&SharedCache::give_up_unless_required, this));
  if (backends_.empty()) return;

  is_preferred_ = std::ranges::any_of(locations.from, &Location::is_first);
  if (!locations.to.empty()) upload_thread_.emplace(1);

  // The store calls this "supplier" when it lacks file content. A cache can supply only the files of entries
  // that were found in it, so there is nothing to fetch before the first hit.
  store.contents().set_supplier([this](const image::Node& tree) {
    if (has_hits_) fetch_contents(store::contents_of(tree));
  });
}

SharedCache::~SharedCache() {
  // A running upload may fetch content through the store's supplier callback, so the thread must end first.
  upload_stop_.request_stop();
  upload_thread_.reset();
  compiles_.reset();
  store_.contents().set_supplier({});
}

Backend& SharedCache::find_or_add_backend(const Location& location, registry::Registries& registries) {
  for (const std::unique_ptr<Backend>& backend : backends_) {
    if (backend->location().is_same_cache(location)) return *backend;
  }
  backends_.push_back(std::make_unique<Backend>(store_, location, registries));
  return *backends_.back();
}

void SharedCache::make_required(std::string run_id) {
  is_required_ = true;
  run_id_ = std::move(run_id);
}

// Throws if the build cannot do without the cache. Otherwise warns, once, and stops using the cache.
void SharedCache::handle_failure(Backend& backend, Access access, const Error& error) {
  throw_if_interrupted();
  if (give_up_unless_required(backend, access, error)) return;
  throw Error(Fault::Host, describe_failure(backend, access, error)).remedy(error.remedy());
}

// Returns false, and does nothing, if the build cannot do without the cache.
bool SharedCache::give_up_unless_required(Backend& backend, Access access, const Error& error) {
  if (is_required_ && is_first_backend(backend)) return false;

  const bool was_enabled = backend.set_enabled(access, false);
  if (was_enabled) {
    tasks_.warn({.message = describe_failure(backend, access, error) + "; the build goes on without it",
                 .remedy = error.remedy()});
  }
  return true;
}

std::optional<SharedCache::FoundEntry> SharedCache::find_in_any_cache(const Digest& name) {
  for (const std::unique_ptr<Backend>& backend : backends_) {
    if (!backend->is_enabled(Access::Read)) continue;
    try {
      std::optional<Entry> entry = backend->find(name);
      if (!entry) continue;
      has_hits_ = true;
      return FoundEntry{.entry = std::move(*entry), .backend = backend.get()};
    } catch (const std::exception& exception) {
      const Error error = to_error(exception);
      // A damaged entry is only a miss, and says nothing about the cache's other entries.
      const bool is_damaged_entry = error.fault() == Fault::Input;
      if (is_damaged_entry) {
        const std::string cache_name = backend->location().display_name();
        tasks_.warn({.message = fmt::format("in the shared cache {}, {}", cache_name, error.what())});
      } else {
        handle_failure(*backend, Access::Read, error);
      }
    }
  }
  return std::nullopt;
}

std::optional<Entry> SharedCache::find(const Digest& name) {
  std::optional<FoundEntry> hit = find_in_any_cache(name);
  if (!hit) return std::nullopt;
  return std::move(hit->entry);
}

std::optional<store::StepResult> SharedCache::find_step(const Digest& key, Age age) {
  if (age == Age::ThisRun && !has_run_id()) return std::nullopt;
  const std::optional<FoundEntry> hit = find_in_any_cache(key);
  if (!hit) return std::nullopt;

  store::StepResult result = result_in_step_head(hit->entry.head);
  if (age == Age::ThisRun && run_id_in_step_head(hit->entry.head) != run_id_) return std::nullopt;
  result.diff = store_.diffs().save_without_content(hit->entry.tree);

  const std::lock_guard lock(mutex_);
  step_hits_[key] = {.result = result, .backend = hit->backend};
  return result;
}

// The head (the metadata string) of an image's entry is the image's manifest. The config and the layers are
// the entry's blobs.
std::optional<image::Image> SharedCache::find_image(const Digest& name) {
  const std::optional<FoundEntry> hit = find_in_any_cache(name);
  if (!hit) return std::nullopt;
  Backend& backend = *hit->backend;

  const std::string& manifest_json = hit->entry.head;
  const image::Descriptor manifest{.digest = store_.blobs().put(manifest_json), .size = manifest_json.size()};
  try {
    const auto blobs = std::make_shared<CachedImageBlobs>(store_, backend.storage());
    return image::load_image(blobs, manifest, image::Platform::host());
  } catch (const Error& error) {
    throw_if_interrupted();
    for (const image::Descriptor& blob : hit->entry.blobs) backend.mark_lost(blob);
    tasks_.warn({.message = fmt::format("the shared cache {} has lost part of an image: {}",
                                        backend.location().display_name(), error.what())});
    return std::nullopt;
  }
}

void SharedCache::finish() {
  std::unique_lock lock(mutex_);
  std::vector<std::future<void>> uploads = std::exchange(pending_uploads_, {});
  const std::map<Digest, StepHit> hits = std::exchange(step_hits_, {});
  lock.unlock();

  for (std::future<void>& flush : compiles_->flush()) uploads.push_back(std::move(flush));
  wait_for_uploads(uploads, tasks_);
  record_complete_hits(hits);
  save_uses();
}

// Records a hit in the local store only if all its files were downloaded, since a later build may have
// no shared cache.
void SharedCache::record_complete_hits(const std::map<Digest, StepHit>& hits) {
  store_.contents().flush();
  for (const auto& [key, hit] : hits) {
    const image::NodePtr diff = store_.diffs().load(hit.result.diff);
    const std::vector<bool> is_present = store_.contents().has_all(store::contents_of(*diff));
    const bool is_complete = std::ranges::count(is_present, false) == 0;
    if (is_complete) store_.index().put(store::RecordKind::Step, key.bytes(), hit.result.encode());
  }
}

}  // namespace slipway::cache
