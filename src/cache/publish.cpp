// Uploads ("publishes") the results of steps, images and other entries to the shared caches, which are the
// directories and registries that --cache-to names. An entry is a file tree plus a byte string of metadata,
// called the "head". Uploads run on a background thread, unless other hosts of this build need them at once.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/interrupt.hpp"
#include "cache/shared_cache.hpp"
#include "cache/step_head.hpp"

namespace slipway::cache {
namespace {

// After this many refused entries, a cache is taken to refuse all entries. A higher number gives up on fewer
// caches that would accept a later entry, but uploads more blobs in vain.
constexpr unsigned kMostRefusalsInARow = 10;

}  // namespace

bool SharedCache::has_writable_cache() const {
  const auto is_writable = [](const auto& backend) { return backend->is_enabled(Access::Write); };
  return std::ranges::any_of(backends_, is_writable);
}

bool SharedCache::exports_cache_mounts() const {
  const auto wants_mounts = [](const auto& backend) {
    return backend->is_enabled(Access::Write) && backend->location().mounts;
  };
  return std::ranges::any_of(backends_, wants_mounts);
}

void SharedCache::publish_step(const Digest& key, const store::StepResult& result,
                               const Destinations& destinations) {
  if (result.resumed || !has_writable_cache()) return;
  Publication publication = step_publication(key, result);
  publication.destinations = destinations;
  schedule_upload(std::move(publication));
}

store::StepResult SharedCache::publish_or_adopt(const Digest& key, const store::StepResult& result, Age age,
                                                const Destinations& destinations) {
  const bool hosts_must_agree = is_required_ && is_preferred_;
  if (!hosts_must_agree) {
    publish_step(key, result, destinations);
    return result;
  }

  const StopScope outlasts_first_signal(&upload_stop_);

  // Uploading the files' content can take long, so the check for another host's result comes afterwards.
  Publication publication = step_publication(key, result);
  publication.destinations = destinations;
  publication.should_commit = [&] { return !find_step(key, age); };
  upload(publication);

  // Continue with whichever result the cache has now.
  return find_step(key, age).value_or(result);
}

void SharedCache::publish(const Digest& name, Entry entry, const Destinations& destinations) {
  Publication publication{.name = name, .head = entry.head, .destinations = destinations};
  publication.load_entry = [entry = std::move(entry)] { return entry; };
  schedule_upload(std::move(publication));
}

void SharedCache::publish_image(const Digest& name, const image::Image& image) {
  Entry entry{.head = image.manifest_json, .blobs = image.layers};
  entry.blobs.push_back(image.config_blob);

  Publication publication{.name = name, .head = entry.head, .blob_source = image.blobs};
  publication.load_entry = [entry = std::move(entry)] { return entry; };
  schedule_upload(std::move(publication));
}

SharedCache::Publication SharedCache::step_publication(const Digest& key, const store::StepResult& result) {
  const std::string head = encode_step_head(result, run_id_);
  Publication publication{.name = key, .head = head, .origin = origin_of_step(key, result)};
  publication.load_entry = [this, head, diff = result.diff, needs = result.needs] {
    return Entry{.head = head, .tree = store_.diffs().load(diff), .needs = needs};
  };
  return publication;
}

// Returns the cache that `result` came from, or null.
const Backend* SharedCache::origin_of_step(const Digest& key, const store::StepResult& result) {
  const std::lock_guard lock(mutex_);
  const auto entry = step_hits_.find(key);
  if (entry == step_hits_.end()) return nullptr;
  const StepHit& hit = entry->second;
  if (hit.result.encode() == result.encode()) return hit.backend;

  // The step has run although a cache had a result for it. Forget that cached result, or finish() would
  // record it locally in place of the new result.
  step_hits_.erase(entry);
  return nullptr;
}

void SharedCache::schedule_upload(Publication publication) {
  if (!has_writable_cache()) return;

  // Other hosts may look for the entry as soon as the caller goes on.
  if (is_required_) {
    upload(publication);
    return;
  }

  auto task = [this, publication = std::move(publication)] {
    const StopScope outlasts_first_signal(&upload_stop_);
    upload(publication);
  };
  const std::lock_guard lock(mutex_);
  pending_uploads_.push_back(upload_thread_->submit(std::move(task)));
}

// Uploads the entry to every writable cache that lacks it.
void SharedCache::upload(const Publication& publication) {
  for (const std::unique_ptr<Backend>& backend : backends_) {
    if (!backend->is_enabled(Access::Write) || backend.get() == publication.origin) continue;
    if (!publication.destinations.includes(backend->location())) continue;
    try {
      if (backend->contains(publication.name, publication.head)) continue;

      const Entry entry = publication.load_entry();
      if (!fetch_content_to_upload(publication, entry)) return;

      std::function<bool()> should_commit;
      if (is_first_backend(*backend)) should_commit = publication.should_commit;
      backend->put(publication.name, entry, publication.blob_source.get(), should_commit);
    } catch (const EntryRefused& refusal) {
      handle_refusal(*backend, refusal);
    } catch (const std::exception& exception) {
      handle_failure(*backend, Access::Write, to_error(exception));
    }
  }
}

// The refusal of one entry does not end the publishing of the other entries.
void SharedCache::handle_refusal(Backend& backend, const EntryRefused& refusal) {
  const std::string cache_name = backend.location().display_name();
  if (refusal.reason() == EntryRefused::Reason::ImmutableTag) {
    warn_once({.message = fmt::format("the shared cache {} keeps its older results, because the registry "
                                      "refuses to replace a tag",
                                      cache_name),
               .remedy = "exempt the cache's tags from the registry's rule on immutable tags"});
    return;
  }

  const bool is_required = is_required_ && is_first_backend(backend);
  if (is_required || backend.count_refusal() >= kMostRefusalsInARow) {
    handle_failure(backend, Access::Write, refusal);
    return;
  }
  warn_once({.message = fmt::format("the shared cache {} lacks one result: {}", cache_name, refusal.what()),
             .remedy = refusal.remedy()});
}

void SharedCache::warn_once(const Warning& warning) {
  std::unique_lock lock(mutex_);
  const bool is_new = shown_warnings_.insert(warning.message).second;
  lock.unlock();
  if (is_new) tasks_.warn(warning);
}

// A failure only lets pruning remove the entries sooner, so even a required cache gets just a warning.
void SharedCache::save_uses() {
  for (const std::unique_ptr<Backend>& backend : backends_) {
    if (!backend->is_enabled(Access::Write) || interrupted()) continue;
    try {
      backend->storage()->save_uses();
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) return;
      warn_once({.message = fmt::format("the shared cache {} cannot record which entries were used: {}",
                                        backend->location().display_name(), error.what())});
    }
  }
}

// An entry that was found in one cache may be uploaded to another cache before its files were downloaded.
// Downloads those files, and returns false if the source cache has lost them. Throwing would disable the
// destination cache, which is not at fault.
bool SharedCache::fetch_content_to_upload(const Publication& publication, const Entry& entry) {
  try {
    store_.contents().gather(*entry.tree);
    return true;
  } catch (const Error& error) {
    if (publication.origin == nullptr || error.fault() == Fault::Interrupted) throw;
    return false;
  }
}

}  // namespace slipway::cache
