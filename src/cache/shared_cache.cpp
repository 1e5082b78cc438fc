#include "cache/shared_cache.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "image/manifest.hpp"
#include "net/http.hpp"
#include "store/encoding.hpp"

namespace slipway::cache {
namespace {

constexpr unsigned kTransfers = 4;  // at the least

// An image's manifest is its entry's head, and the rest are blobs.
class ImageBlobs final : public image::BlobSource {
 public:
  ImageBlobs(store::Store& store, std::shared_ptr<Storage> storage)
      : store_(store), backend_(std::move(storage)) {}
  std::unique_ptr<Reader> open(const image::Descriptor& blob) override {
    return store_.blobs().has(blob) ? store_.blobs().open(blob) : backend_->open(blob);
  }

 private:
  store::Store& store_;
  std::shared_ptr<Storage> backend_;
};

}  // namespace

SharedCache::SharedCache(store::Store& store, registry::Registries& registries, const Locations& locations,
                         events::Tasks& tasks)
    : store_(store), tasks_(tasks) {
  const auto shelf_at = [&](const Location& location) -> Backend& {
    for (const auto& backend : backends_) {
      if (backend->location.is_same_place(location)) return *backend;
    }
    return *backends_.emplace_back(std::make_unique<Backend>(store, location, registries));
  };
  for (const Location& location : locations.to) shelf_at(location).is_written = true;
  for (const Location& location : locations.from) shelf_at(location).is_read = true;
  is_preferred_ = std::ranges::any_of(locations.from, &Location::is_first);
  if (!locations.to.empty()) sender_.emplace(1);
  if (backends_.empty()) return;
  store.contents().set_supplier([this](const image::Node& tree) {
    if (has_hits_) supply(store::contents_of(tree));
  });
}

SharedCache::~SharedCache() {
  sender_.reset();
  store_.contents().set_supplier({});
}

void SharedCache::make_required(std::string run) {
  is_relied_on_ = true;
  run_ = std::move(run);
}

bool SharedCache::is_written() const {
  return std::ranges::any_of(backends_, [](const auto& backend) { return backend->is_written.load(); });
}

bool SharedCache::exports_cache_mounts() const {
  return std::ranges::any_of(
      backends_, [](const auto& backend) { return backend->is_written && backend->location.mounts; });
}

void SharedCache::give_up(Backend& backend, std::atomic<bool>& use, const Error& error) {
  throw_if_interrupted();
  const std::string cause = fmt::format("the shared cache {} cannot be {}: {}", backend.location.shown(),
                                        &use == &backend.is_read ? "read" : "written", error.what());
  // The first is the one that the hosts share.
  if (is_relied_on_ && &backend == backends_[0].get()) throw Error(Fault::Host, cause).remedy(error.remedy());
  if (use.exchange(false))
    tasks_.warn({cause + "; the build goes on without it", std::nullopt, error.remedy()});
}

std::optional<std::pair<Entry, Backend*>> SharedCache::look_up(const Digest& name) {
  for (const auto& backend : backends_) {
    try {
      std::optional<Entry> entry = backend->is_read ? backend->find(name) : std::nullopt;
      if (!entry) continue;
      has_hits_ = true;
      return std::pair(std::move(*entry), backend.get());
    } catch (const std::exception& exception) {
      const Error error = to_error(exception);
      if (error.fault() == Fault::Input) {
        tasks_.warn({"in the shared cache " + backend->location.shown() + ", " + error.what()});
      } else {
        give_up(*backend, backend->is_read, error);
      }
    }
  }
  return std::nullopt;
}

std::optional<Entry> SharedCache::find(const Digest& name) {
  auto found = look_up(name);
  return found ? std::optional(std::move(found->first)) : std::nullopt;
}

std::optional<store::StepResult> SharedCache::find_step(const Digest& key, Age age) {
  const auto found = age == Age::ThisRun && !has_run_id() ? std::nullopt : look_up(key);
  if (!found) return std::nullopt;
  store::Decoder in(found->first.head);
  store::StepResult result = store::StepResult::decode(in.text());
  if (age == Age::ThisRun && in.text() != run_) return std::nullopt;
  result.diff = store_.diffs().expect(found->first.tree);
  const std::lock_guard lock(mutex_);
  hits_[key] = {result, found->second};
  return result;
}

void SharedCache::publish_step(const Digest& key, const store::StepResult& result) {
  if (!result.resumed && is_written()) submit(publication_of(key, result));
}

store::StepResult SharedCache::publish_or_adopt(const Digest& key, const store::StepResult& result, Age age) {
  if (!is_relied_on_ || !is_preferred_ || result.resumed) {
    publish_step(key, result);
    return result;
  }
  Publication publication = publication_of(key, result);
  publication.is_wanted = [&] { return !find_step(key, age); };
  send(publication);
  return find_step(key, age).value_or(result);
}

SharedCache::Publication SharedCache::publication_of(const Digest& key, const store::StepResult& result) {
  const std::string head = store::Encoder().text(result.encode()).text(run_).bytes();
  Publication publication{key, head, [this, head, result] {
                            return Entry{head, store_.diffs().load(result.diff)};
                          }};
  if (const std::lock_guard lock(mutex_); hits_.contains(key)) {
    if (hits_[key].result.encode() == result.encode()) publication.source = hits_[key].backend;
    if (publication.source == nullptr) hits_.erase(key);
  }
  return publication;
}

void SharedCache::publish(const Digest& name, Entry entry) {
  std::string head = entry.head;
  submit({name, std::move(head), [entry = std::move(entry)] { return entry; }});
}

std::optional<image::Image> SharedCache::find_image(const Digest& name) {
  const auto found = look_up(name);
  if (!found) return std::nullopt;
  const auto& [entry, backend] = *found;
  const image::Descriptor manifest{.digest = store_.blobs().put(entry.head), .size = entry.head.size()};
  try {
    return image::load_image(std::make_shared<ImageBlobs>(store_, backend->storage), manifest,
                             image::Platform::host());
  } catch (const Error& error) {
    throw_if_interrupted();
    for (const image::Descriptor& blob : entry.blobs) backend->forget(blob);
    tasks_.warn(
        {"the shared cache " + backend->location.shown() + " has lost part of an image: " + error.what()});
    return std::nullopt;
  }
}

void SharedCache::publish_image(const Digest& name, const image::Image& image) {
  Entry entry{.head = image.manifest_json, .blobs = image.layers};
  entry.blobs.push_back(image.config_blob);
  submit({name, image.manifest_json, [entry] { return entry; }, image.blobs});
}

void SharedCache::submit(Publication publication) {
  if (!is_written()) return;
  if (is_relied_on_) return send(publication);
  const std::lock_guard lock(mutex_);
  sending_.push_back(sender_->submit([this, publication = std::move(publication)] { send(publication); }));
}

// What the cache of a hit has lost is no fault of those that it is passed on to.
bool SharedCache::gather(const Publication& publication, const Entry& entry) {
  try {
    store_.contents().gather(*entry.tree);
    return true;
  } catch (const Error& error) {
    if (publication.source == nullptr || error.fault() == Fault::Interrupted) throw;
    return false;
  }
}

void SharedCache::send(const Publication& publication) {
  for (const auto& backend : backends_) {
    try {
      if (!backend->is_written || backend.get() == publication.source ||
          backend->holds(publication.name, publication.head))
        continue;
      const Entry entry = publication.load();
      if (!gather(publication, entry)) return;
      backend->put(publication.name, entry, publication.blobs.get(),
                   backend == backends_[0] ? publication.is_wanted : nullptr);
    } catch (const std::exception& exception) {
      give_up(*backend, backend->is_written, to_error(exception));
    }
  }
}

void SharedCache::supply(const store::ContentList& contents) {
  const std::vector<bool> present = store_.contents().has_all(contents);
  std::vector<std::pair<Backend*, image::Descriptor>> packs;
  std::set<Digest> listed;
  uint64_t size = 0;
  size_t number = 0;
  for (const auto& [content, bytes] : contents) {
    if (present[number++]) continue;
    for (const auto& backend : backends_) {
      const std::optional<image::Descriptor> pack = backend->pack_of(content);
      if (!pack) continue;
      if (!listed.contains(pack->digest) && !store_.contents().has(content, bytes)) {
        listed.insert(pack->digest);
        packs.emplace_back(backend.get(), *pack);
        size += pack->size;
      }
      break;
    }
  }
  const auto fetch_all = [&] {
    parallel_for(
        packs.size(), [&](size_t i) { fetch(*packs[i].first, packs[i].second); },
        std::max(kTransfers, usable_cores()));
    store_.contents().flush();
  };
  if (size >= 8 * kMiB)
    return tasks_.perform("fetch " + format_size(size) + " from the shared cache",
                          [&](const auto& /*task*/) { fetch_all(); });
  if (size > 0) fetch_all();
}

// A failure leaves the content missing, which the store reports as damage. The build then starts over.
void SharedCache::fetch(Backend& backend, const image::Descriptor& pack) {
  const std::lock_guard alone(fetching_[pack.digest]);
  if (const std::lock_guard lock(mutex_); fetched_.contains(pack.digest)) return;
  try {
    if (!backend.is_read) throw Error(Fault::Host, "it is down");
    backend.unpack(pack);
    const std::lock_guard lock(mutex_);
    fetched_.insert(pack.digest);
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted || free_space(store_.local()) < 64 * kMiB) throw;
    has_lost_ = true;
    backend.forget(pack);
    if (dynamic_cast<const net::NetworkError*>(&error) != nullptr || !backend.is_read)
      return give_up(backend, backend.is_read, error);
    tasks_.warn({"the shared cache " + backend.location.shown() +
                 " has lost files, so their steps run again: " + error.what()});
  }
}

void SharedCache::finish() {
  std::unique_lock lock(mutex_);
  std::vector<std::future<void>> sending = std::exchange(sending_, {});
  const std::map<Digest, Hit> hits = std::exchange(hits_, {});
  lock.unlock();
  if (!sending.empty() && !interrupted()) {
    tasks_.perform("publish to the shared cache", [&](const auto& /*task*/) {
      for (std::future<void>& one : sending) one.get();
    });
  }
  store_.contents().flush();
  for (const auto& [key, hit] : hits) {
    const store::StepResult& result = hit.result;
    const store::ContentList contents = store::contents_of(*store_.diffs().load(result.diff));
    const std::vector<bool> present = store_.contents().has_all(contents);
    if (std::ranges::count(present, false) == 0)
      store_.index().put(store::RecordKind::Step, key.bytes(), result.encode());
  }
}

}  // namespace slipway::cache
