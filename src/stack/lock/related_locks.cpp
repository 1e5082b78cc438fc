// Finds the entries of other parts of a lock file that fit one part. An offline lock_stack() is the judge,
// because its result has only the entries that fit.

#include "stack/lock/related_locks.hpp"

namespace slipway::stack {
namespace {

// Each related lock costs an offline check. Distant combinations rarely have an entry that near ones lack.
constexpr size_t kMostRelatedLocks = 8;

void add_entries_and_bases(Lock& lock, const Lock& other) {
  lock.add_missing_entries(other);
  lock.bases.insert(other.bases.begin(), other.bases.end());
}

// Conda's entries and the installers' entries do not record their platform, and neither do the bases.
Lock portable_entries_of(const Lock& foreign) {
  Lock portable{.downloads = foreign.downloads, .components = foreign.components, .python = foreign.python};
  portable.python.erase("installers");
  portable.python.erase("conda installer");
  return portable;
}

// Even a stale entry keeps its source's commit, if the source is the same.
void borrow_source_pins(const Stack& stack, const Lock& related, Lock& lock) {
  for (const Component& component : stack.components) {
    const std::string source = source_description_of(component);
    const LockedComponent* own = find_entry(lock.components, component.name);
    const LockedComponent* other = find_entry(related.components, component.name);
    const bool has_own_pin = own != nullptr && own->source == source;
    if (!has_own_pin && other != nullptr && other->source == source) lock.components[component.name] = *other;
  }
}

}  // namespace

Lock borrow_entries(const Stack& stack, const Lock& own, const RelatedLocks& related,
                    const site::Settings& settings, LockOptions options) {
  if (related.same_platform.empty() && related.other_platforms.empty()) return own;
  options.offline = true;
  options.update_all = false;
  options.update.clear();
  options.report_progress = [](const std::string& /*line*/) {};

  LockResult fitting = lock_stack(stack, own, settings, options);
  if (fitting.stale.empty()) return own;

  for (size_t i = 0; i < std::min(related.same_platform.size(), kMostRelatedLocks) && !fitting.stale.empty();
       ++i) {
    Lock candidate = fitting.lock;
    add_entries_and_bases(candidate, related.same_platform[i]);
    fitting = lock_stack(stack, candidate, settings, options);
  }

  Lock borrowed = fitting.lock;
  add_entries_and_bases(borrowed, own);
  for (const Lock& other : related.same_platform) borrow_source_pins(stack, other, borrowed);
  for (const Lock& other : related.other_platforms) {
    borrow_source_pins(stack, other, borrowed);
    borrowed.add_missing_entries(portable_entries_of(other));
  }
  return borrowed;
}

}  // namespace slipway::stack
