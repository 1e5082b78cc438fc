// All the shared caches of one build.
//
// A hit brings only a manifest. The store asks for content when something is about to read it, so the files
// of a stage that is only copied from stay where they are, but for those that are copied. A hit whose content
// has all arrived becomes a step of the store.
//
// A cache that is down gets one warning, and is left alone from then on.
#pragma once

#include <future>

#include "base/parallel.hpp"
#include "cache/backend.hpp"
#include "events/tasks.hpp"
#include "store/snapshot.hpp"

namespace slipway::cache {

// Safe across threads.
class SharedCache {
 public:
  SharedCache(store::Store& store, registry::Registries& registries, const Locations& locations,
              events::Tasks& tasks);
  SharedCache(const SharedCache&) = delete;
  SharedCache& operator=(const SharedCache&) = delete;
  ~SharedCache();

  // For a build that several hosts work on. From now on a failure is an error, publishing ends before its
  // call returns, and steps are published with the mark `run`. Call while no other thread uses this.
  void make_required(std::string run);
  // From now on the shared cache's result for a key is to win over the store's, so that all hosts agree.
  void prefer_over_store() { is_preferred_ = true; }
  bool is_preferred() const { return is_preferred_; }
  bool has_run_id() const { return !run_.empty(); }
  bool is_written() const;
  bool exports_cache_mounts() const;

  enum class Age { Any, ThisRun };
  std::optional<store::StepResult> find_step(const Digest& key, Age age);
  // Unless it is resumed.
  void publish_step(const Digest& key, const store::StepResult& result);
  // The same for one that has just run, and returns the result to go on with. Where the cache leads, that is
  // the one which was published first: stages that begin alike may be running on two hosts.
  store::StepResult publish_or_adopt(const Digest& key, const store::StepResult& result, Age age);

  // Names of these are the caller's to keep apart from keys.
  std::optional<Entry> find(const Digest& name);
  void publish(const Digest& name, Entry entry);
  // Its layers are fetched when they are read.
  std::optional<image::Image> find_image(const Digest& name);
  void publish_image(const Digest& name, const image::Image& image);

  // Waits for all that is being published, and records the hits. Call after a failure too.
  void finish();
  // Whether content that a hit promised could not be had since the last call. Its entries are misses now.
  bool take_missing_content() { return has_lost_.exchange(false); }

 private:
  struct Publication {
    Digest name;
    std::string head;
    std::function<Entry()> load;
    std::shared_ptr<image::BlobSource> blobs;
    const Backend* source = nullptr;  // that has it already
    std::function<bool()> is_wanted;
  };
  struct Hit {
    store::StepResult result;
    const Backend* backend = nullptr;
  };

  std::optional<std::pair<Entry, Backend*>> look_up(const Digest& name);
  Publication publication_of(const Digest& key, const store::StepResult& result);
  void submit(Publication publication);
  bool gather(const Publication& publication, const Entry& entry);
  void send(const Publication& publication);
  void supply(const store::ContentList& contents);
  void fetch(Backend& backend, const image::Descriptor& pack);
  void give_up(Backend& backend, std::atomic<bool>& use, const Error& error);

  store::Store& store_;
  events::Tasks& tasks_;
  std::vector<std::unique_ptr<Backend>> backends_;
  bool is_relied_on_ = false;
  std::string run_;
  std::atomic<bool> is_preferred_ = false;
  std::atomic<bool> has_lost_ = false;
  std::atomic<bool> has_hits_ = false;
  PerKey<Digest, std::mutex> fetching_;
  std::mutex mutex_;
  std::set<Digest> fetched_;
  std::map<Digest, Hit> hits_;
  std::vector<std::future<void>> sending_;
  std::optional<ThreadPool> sender_;
};

}  // namespace slipway::cache
