// Runs a build again if a cached file turns out to be lost from the store (Slipway's local cache directory)
// or from a shared cache (a cache that several machines use).
// At the end, finishes the uploads to the shared cache and collects the store's garbage.

#include "driver/repair.hpp"

#include <exception>
#include <optional>
#include <string>

#include "base/interrupt.hpp"
#include "store/gc/collector.hpp"
#include "store/gc/history.hpp"

namespace slipway::driver {
namespace {

// A store that is damaged again and again has a failing disk, which no repair will help.
constexpr int kMostRepairs = 3;

// Runs a chore whose failure must neither hide the build's own result nor stop the other chores.
// `loss` tells the user what a failure costs.
void warn_if_fails(Services& services, const std::string& loss, const std::function<void()>& chore) {
  try {
    chore();
  } catch (const std::exception& exception) {
    const Error error = to_error(exception);
    // Ctrl-C ends a slow chore, and needs no explanation.
    if (error.fault() == Fault::Interrupted) return;
    services.tasks.warn({.message = loss + ": " + error.what(), .remedy = error.remedy()});
  }
}

void finish_uploads(Services& services) {
  warn_if_fails(services, "the shared cache may lack steps of this build",
                [&] { services.shared_cache.finish(); });
}

void flush_store(Services& services) {
  warn_if_fails(services, "the finished steps may not survive a restart", [&] { services.store.persist(); });
}

void keep_store_within_budget(Services& services) {
  warn_if_fails(services, "gc may evict this build's steps too early",
                [&] { store::record_uses(services.store); });

  const std::optional<uint64_t> budget = services.settings.store_budget;
  if (!budget || interrupted() || !services.store.index().has_grown()) return;
  warn_if_fails(services, "the store may exceed its size limit",
                [&] { store::collect_garbage(services.store, {budget}); });
}

// The steps that did finish are flushed before the uploads, which may take long.
void wind_up_after_failure(Services& services, const Error& error) {
  // After a fault of the host, such as a full disk, a flush would fail too.
  if (error.fault() != Fault::Host) flush_store(services);
  finish_uploads(services);
  if (error.fault() != Fault::Step) return;

  // The shared cache has recorded its hits in the store meanwhile.
  flush_store(services);
  keep_store_within_budget(services);
}

// Garbage collection removes the records whose files are missing. A build finds damaged bytes only one file
// at a time, so if the first repair was not enough, the whole store is hashed.
void repair_store(Services& services, const Error& damage, int earlier_repairs) {
  services.tasks.warn({.message = std::string(damage.what()) + "; what held it is fetched or built again"});
  store::GcOptions options;
  if (earlier_repairs > 0) options.verify_mode = store::VerifyMode::Hashes;
  try {
    store::collect_garbage(services.store, options);
  } catch (Error& error) {
    if (error.fault() != Fault::Interrupted) error.prefix("cannot repair the store");
    throw;
  }
}

}  // namespace

void retry_after_repair(Services& services, const std::function<void()>& build) {
  services.store.lease().set_wait_notice([&tasks = services.tasks] {
    tasks.warn({.message = "waiting for a garbage collection of the store"});
  });

  int repairs = 0;
  while (true) {
    try {
      build();
      break;
    } catch (const std::exception& exception) {
      const Error error = to_error(exception);
      const bool lost_a_file = services.store.contents().take_damage() && !interrupted();

      // The shared cache now ignores the entries that need the lost file.
      // The cache has a finite number of entries, so these retries end.
      if (lost_a_file && services.shared_cache.take_missing_content()) {
        // A pending upload may find more lost files. The next build should know of those losses from its
        // start.
        finish_uploads(services);
        continue;
      }

      const bool can_repair = lost_a_file && error.fault() == Fault::Host && repairs < kMostRepairs;
      if (!can_repair) {
        wind_up_after_failure(services, error);
        throw;
      }
      repair_store(services, error, repairs);
      ++repairs;
    }
  }

  finish_uploads(services);
  // After a failure, some adopted files would still belong to a step that can be resumed.
  warn_if_fails(services, "a cleaner may take new files of the store for old files",
                [&] { services.store.contents().renew_adopted_objects(); });
  flush_store(services);
  keep_store_within_budget(services);
  throw_if_interrupted();
}

}  // namespace slipway::driver
