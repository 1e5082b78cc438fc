// Runs a build again if a cached file turns out to be lost from the store (Slipway's local cache directory)
// or from a shared cache (a cache that several machines use).
// At the end, finishes the uploads to the shared cache and collects the store's garbage.

#include "driver/repair.hpp"

#include "base/interrupt.hpp"
#include "store/gc/collector.hpp"
#include "store/gc/history.hpp"

namespace slipway::driver {
namespace {

// A store that is damaged again and again has a failing disk, which no repair will help.
constexpr int kMostRepairs = 3;

// A failure here costs only cache entries or disk space, so the failure is a warning.
void publish_and_collect_garbage(Services& services) {
  try {
    services.shared_cache.finish();
    services.store.index().sync();
    store::record_uses(services.store);
    const std::optional<uint64_t> budget = services.settings.store_budget;
    if (budget && !interrupted() && services.store.index().has_grown()) {
      store::collect_garbage(services.store, {budget});
    }
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    services.tasks.warn({.message = error.what(), .remedy = error.remedy()});
  }
}

// Ctrl-C ends a slow upload. The step's error must still be the error that the user sees.
void publish_after_failed_step(Services& services) {
  try {
    publish_and_collect_garbage(services);
  } catch (const Error& error) {
    if (error.fault() != Fault::Interrupted) throw;
  }
}

}  // namespace

void retry_after_repair(Services& services, const std::function<void()>& build) {
  int repairs = 0;
  while (true) {
    try {
      build();
      break;
    } catch (const Error& error) {
      // Flush the steps that did finish.
      // After a fault of the host, such as a full disk, a flush would fail too.
      if (error.fault() != Fault::Host) services.store.index().sync();

      const bool lost_a_file = services.store.contents().take_damage();
      // The shared cache now ignores the entries that need the lost file.
      // The cache has a finite number of entries, so these retries end.
      if (lost_a_file && services.shared_cache.take_missing_content() && !interrupted()) {
        // A pending upload may find more lost files. The next build should know of those losses from its
        // start.
        services.shared_cache.finish();
        continue;
      }

      if (error.fault() == Fault::Step) publish_after_failed_step(services);
      const bool can_repair = lost_a_file && error.fault() == Fault::Host && repairs < kMostRepairs;
      if (!can_repair) {
        services.shared_cache.finish();
        throw;
      }
      ++repairs;
      services.tasks.warn(
          {.message = std::string(error.what()) + "; what held it is fetched or built again"});
      // Garbage collection removes the records whose files are missing.
      store::collect_garbage(services.store, {});
    }
  }
  publish_and_collect_garbage(services);
}

}  // namespace slipway::driver
