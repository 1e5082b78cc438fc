#pragma once

// Looks up and publishes the results of compiles in all the shared caches of a build. SharedCache owns this
// object, and CompileCache uses it. Nothing is read, and no thread is started, before the first compile.
//
// The results of compiles only save time. So a failure is a warning and a miss, even in a cache that the
// build cannot do without.

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/backend.hpp"
#include "cache/compile_publisher.hpp"
#include "events/tasks.hpp"

namespace slipway::cache {

// Thread-safe. The functions throw only when the build is interrupted.
class SharedCompiles {
 public:
  // Warns that a cache is down, and stops its use for steps too. Returns false if the cache must stay in use.
  using OutageHandler = std::function<bool(Backend&, Access, const Error&)>;

  // `upload_stop` interrupts the uploads.
  SharedCompiles(store::Store& store, const std::vector<std::unique_ptr<Backend>>& backends,
                 events::Tasks& tasks, const StopSource& upload_stop, OutageHandler on_outage);

  // In the order of the caches, and without duplicates.
  std::vector<std::string> find_records(const Digest& key);
  std::optional<store::EncodedCompile> fetch(const store::CompileId& id);
  // Makes the next lookup see all that other hosts have published by now.
  void expect_new_results();

  // Queues a result of the store for each writable cache.
  void publish(const store::CompileId& id, CompileOrigin origin, const Destinations& destinations);
  // The futures are ready when all that was queued has been published.
  std::vector<std::future<void>> flush();

 private:
  struct Cache {
    Backend* backend = nullptr;
    std::unique_ptr<CompileStorage> storage;
    std::atomic<bool> has_failed_to_read = false;
    std::atomic<bool> has_shown_damage = false;
    std::optional<CompilePublisher> publisher;  // declared last, since its thread uses the other members

    bool is_readable() const { return backend->is_enabled(Access::Read) && !has_failed_to_read; }
  };

  void warn_of_damage(Cache& cache, const Error& error);
  void handle_failure(Cache& cache, Access access, const std::exception& exception);

  events::Tasks& tasks_;
  OutageHandler on_outage_;
  std::deque<Cache> caches_;
};

}  // namespace slipway::cache
