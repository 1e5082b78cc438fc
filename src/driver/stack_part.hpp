#pragma once

// One combination of a stack's matrix, for one platform, with its part of the lock file (the exact versions
// of the stack's inputs). A stack without a matrix has one part for each platform. See stack_file.hpp.

#include <map>
#include <string>
#include <vector>

#include "importer/image_finder.hpp"
#include "stack/lock/lock_file.hpp"
#include "stack/lock/related_locks.hpp"
#include "stack/read/matrix.hpp"
#include "stack/render/render.hpp"

namespace slipway::driver {

// Which version of the built-in recipes (instructions for building one project each) a stack is read with.
enum class RecipeVersion {
  FromLock,  // the copies in the lock file, where the lock file has a copy
  Latest,    // the recipes of this release of Slipway
};

class StackPart {
 public:
  // An invalid stack is an input error.
  StackPart(const fs::path& file, const stack::Combination& combination, const image::Platform& platform,
            const stack::LockFile& lock_file, RecipeVersion recipes);

  const stack::LockPartName& name() const { return name_; }
  const stack::Strings& values() const { return values_; }
  // The stack as the user wrote it, before anything from the lock is filled in.
  const stack::Stack& written() const { return stack_; }

  // Whether the lock file had this part when the stack was read. saved() returns the part's entries.
  bool has_lock() const { return has_lock_; }
  const stack::Lock& saved() const { return saved_lock_; }
  // The result of the latest lock().
  const stack::LockResult& result() const { return result_; }
  const stack::Lock& current() const { return result_.lock; }
  // Whether the lock in memory equals saved().
  bool is_saved() const;

  // Sets the callbacks in `options` with which lock() finds and reads base images.
  // A base image that one of the `named_contexts` replaces gets no digest in the lock.
  void set_base_image_callbacks(stack::LockOptions& options, store::Store& store,
                                registry::Registries& registries,
                                std::map<std::string, std::string> named_contexts) const;

  // Sets the lock that the next lock() starts from. By default, that is the result of the latest lock().
  void start_from(stack::Lock lock) { next_start_ = std::move(lock); }
  const stack::Lock& next_start() const { return next_start_; }
  // Updates the lock in memory, and keeps every pin (a recorded version, commit or digest) that still fits
  // the stack.
  const stack::LockResult& lock(const site::Settings& settings, const stack::LockOptions& options);
  // Repeats the latest lock() from the same starting point, with other options.
  // Use this function after an offline lock(), whose result omits pins that an online lock would keep.
  const stack::LockResult& relock(const site::Settings& settings, const stack::LockOptions& options);
  // For a lock() that did not start from saved(): the variants that could not be locked keep their saved
  // pins.
  void keep_saved_pins_of_unlocked_variants();
  // Records requirements that a built wheel revealed, for the next lock().
  // Each line has the form "COMPONENT REQUIREMENT". Returns false if no requirement is new.
  bool add_late_requirements(const std::string& lines);
  // The same for the build requirements that a component's back end has asked for.
  bool add_back_end_requirements(const std::string& lines);

  // Warns of what locking did not honour, of unknown GPUs, of components (the stack's projects) that support
  // none of its GPUs and are left out.
  std::vector<Warning> warnings() const;
  // Warns of the local sources and patches that do not exist. An offline lock() tolerates their absence.
  std::vector<Warning> missing_file_warnings() const;

  // Call lock() first.
  stack::Rendered render(stack::Preflight preflight, stack::KitScripts kit) const;

 private:
  stack::LockPartName name_;
  stack::Strings values_;
  bool has_lock_;
  stack::Lock saved_lock_;
  stack::Stack stack_;
  stack::Lock latest_start_;  // the input of the latest lock()
  stack::Lock next_start_;
  stack::LockResult result_;
};

// Makes the path in the source of a context or of a base image relative to the stack's directory.
// For example, "oci:base" becomes "oci:DIR/base".
std::string resolve_source(const stack::Stack& stack, const std::string& source);

}  // namespace slipway::driver
