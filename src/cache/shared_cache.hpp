#pragma once

// Looks up and uploads ("publishes") build results in the shared caches: the directories and registries that
// --cache-from and --cache-to name. These caches supplement the "store", Slipway's local directory of images
// and cached steps. See docs/shared-cache.md.
//
// Fetching is lazy. A hit downloads only the list of files, with their metadata and digests. The store asks
// for content when something is about to read it, so a stage that is only copied from needs just the "packs"
// (compressed blobs of file content) that hold the copied files.
// A hit whose content has all arrived by the end of the build is recorded as a step of the local store.
//
// Publishing runs on a background thread, while the next step runs.
//
// A cache that is down causes one warning, and is not used again during the build.

#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "cache/backend.hpp"
#include "cache/shared_compiles.hpp"
#include "events/tasks.hpp"
#include "store/snapshot.hpp"

namespace slipway::cache {

// The name of the entry that holds a base image, for the other hosts of a build.
inline Digest base_image_entry_name(const Digest& manifest) {
  return KeyHasher("base image").add("manifest", manifest).finish();
}

// Thread-safe, except where noted.
class SharedCache {
 public:
  // While the SharedCache lives, the store asks it for missing file content (see ContentStore::Supplier).
  SharedCache(store::Store& store, registry::Registries& registries, const Locations& locations,
              events::Tasks& tasks);
  SharedCache(const SharedCache&) = delete;
  SharedCache& operator=(const SharedCache&) = delete;
  ~SharedCache();

  // For a build that runs on several hosts, which exchange their results through the first cache.
  // After this call, a failure of that cache is an error, and publishing ends before its call returns.
  // Published steps carry `run_id`, a random id that all hosts of a --no-cache build share. The id is empty
  // in other builds. Not thread-safe.
  void make_required(std::string run_id);
  // Lets a shared cache's result for a key win over the local store's, so that all hosts use the same files.
  void prefer_over_store() { is_preferred_ = true; }

  bool is_preferred() const { return is_preferred_; }
  bool has_run_id() const { return !run_id_.empty(); }
  // Whether any cache that is written to has mounts=true.
  bool exports_cache_mounts() const;

  // Steps.

  // Which results a lookup accepts.
  enum class Age {
    Any,
    ThisRun,  // only results that carry this build's run id, as --no-cache needs on several hosts
  };
  std::optional<store::StepResult> find_step(const Digest& key, Age age);
  // Does nothing for a resumed step, which is a step that continued from the files of a failed run.
  void publish_step(const Digest& key, const store::StepResult& result,
                    const Destinations& destinations = {});
  // Publishes a step that has just run, and returns the result that the build must continue with.
  // Two hosts may run the same step at once, if their stages begin alike. So after both make_required() and
  // prefer_over_store(), a result that another host has already published wins over `result`.
  // Only such hosts publish a resumed step, and the caller must give that step a key of its own.
  store::StepResult publish_or_adopt(const Digest& key, const store::StepResult& result, Age age,
                                     const Destinations& destinations = {});

  // Other entries. They share a namespace with steps, so `name` must never equal a step's cache key.

  std::optional<Entry> find(const Digest& name);
  void publish(const Digest& name, Entry entry, const Destinations& destinations = {});
  // The image's layers are fetched only when they are read.
  std::optional<image::Image> find_image(const Digest& name);
  void publish_image(const Digest& name, const image::Image& image);

  // The results of single compiles, for cache/compile_cache.hpp.
  SharedCompiles& compiles() { return *compiles_; }
  // The board of a team of jobs, in the first cache.
  std::unique_ptr<BulletinBoard> open_board(const Digest& team) {
    return backends_.front()->storage()->open_board(team);
  }

  // Waits until everything is published, and records the completely fetched hits in the local store.
  // Call this function after a failed build too.
  void finish();
  // Whether fetching the content of a hit has failed since the last call. The entries that need the content
  // are misses from then on, so the build can start over and run their steps.
  bool take_missing_content() { return has_missing_content_.exchange(false); }

 private:
  struct FoundEntry {
    Entry entry;
    Backend* backend;
  };
  struct StepHit {
    store::StepResult result;
    const Backend* backend = nullptr;
  };
  // An entry that is to be uploaded.
  struct Publication {
    Digest name;
    std::string head;
    // Called only if some cache lacks the entry, since loading a step's tree takes time.
    std::function<Entry()> load_entry;
    std::shared_ptr<image::BlobSource> blob_source;
    // The cache in which the entry was found, if any. That cache needs no upload.
    const Backend* origin = nullptr;
    // Optional. Passed to Backend::put() for the first cache.
    std::function<bool()> should_commit;
    Destinations destinations;
  };
  struct PackToFetch {
    Backend* backend;
    image::Descriptor pack;
  };

  // shared_cache.cpp
  Backend& find_or_add_backend(const Location& location, registry::Registries& registries);
  bool is_first_backend(const Backend& backend) const { return &backend == backends_.front().get(); }
  void handle_failure(Backend& backend, Access access, const Error& error);
  bool give_up_unless_required(Backend& backend, Access access, const Error& error);
  std::optional<FoundEntry> find_in_any_cache(const Digest& name);
  void record_complete_hits(const std::map<Digest, StepHit>& hits);

  // publish.cpp
  bool has_writable_cache() const;
  Publication step_publication(const Digest& key, const store::StepResult& result);
  const Backend* origin_of_step(const Digest& key, const store::StepResult& result);
  void schedule_upload(Publication publication);
  void upload(const Publication& publication);
  bool fetch_content_to_upload(const Publication& publication, const Entry& entry);
  void handle_refusal(Backend& backend, const EntryRefused& refusal);
  void warn_once(const Warning& warning);
  void save_uses();

  // fetch.cpp
  void fetch_contents(const store::ContentList& contents);
  std::vector<PackToFetch> packs_to_fetch(const store::ContentList& contents);
  std::optional<PackToFetch> locate_pack(const Digest& content);
  void fetch_pack_once(Backend& backend, const image::Descriptor& pack);
  void handle_lost_pack(Backend& backend, const image::Descriptor& pack, const Error& error);

  store::Store& store_;
  events::Tasks& tasks_;
  // The caches of --cache-to come first.
  std::vector<std::unique_ptr<Backend>> backends_;

  bool is_required_ = false;
  std::string run_id_;
  std::atomic<bool> is_preferred_ = false;
  std::atomic<bool> has_hits_ = false;
  std::atomic<bool> has_missing_content_ = false;

  PerKey<Digest, std::mutex> pack_mutexes_;  // each is held while its pack is fetched

  std::mutex mutex_;  // guards the four members below
  std::set<std::string> shown_warnings_;
  std::set<Digest> fetched_packs_;
  std::map<Digest, StepHit> step_hits_;  // by cache key
  std::vector<std::future<void>> pending_uploads_;

  // Lets the uploads of finished steps go on after Ctrl-C.
  StopSource upload_stop_{StopSource::FirstSignal::IsIgnored};
  std::optional<ThreadPool> upload_thread_;
  std::optional<SharedCompiles> compiles_;  // set for as long as this object lives
};

}  // namespace slipway::cache
