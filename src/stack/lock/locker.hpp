#pragma once

// Brings the lock file of a stack (the TOML description of an image) up to date. An entry of the old lock
// that still fits the stack is "fresh" and is kept, and only the other, "stale" entries are resolved again. A
// "pin" is a version, commit or hash that an entry records.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "git/remote.hpp"
#include "image/image.hpp"
#include "site/settings.hpp"
#include "stack/lock/base_contents.hpp"
#include "stack/lock/lock.hpp"

namespace slipway::stack {

// Receives a line for the user, such as "resolve the Python packages for image".
using ProgressCallback = std::function<void(const std::string&)>;

struct LockOptions {
  // Offline, nothing uses the network.
  // A stale entry is left out of the lock, and is listed in LockResult::stale.
  bool offline = false;
  // These two members move pins to the newest versions even if the pins are fresh.
  bool update_all = false;
  std::set<std::string> update;  // names of components or Python packages, or "base" or "recipes"
  std::string target;            // the build target to lock for; empty locks the whole stack
  git::GitAccess git;

  // Looks up a base image. With `refresh`, asks the registry even if the local store has the image.
  // Returns nullopt for a base that cannot be pinned, such as a base that --build-context replaces.
  std::function<std::optional<image::Image>(const std::string& name, bool refresh)> find_base;
  // Gives access to the files of a base image. This may download the image's layers.
  std::function<BaseFiles(const image::Image&)> open_base;
  ProgressCallback report_progress = [](const std::string& /*line*/) {};

  // Whether the pins of `name` are to be moved.
  bool updates(const std::string& name) const { return update_all || update.contains(name); }
};

// The result of locking.
struct LockResult {
  Lock lock;      // holds only entries that are known to fit the stack
  Strings stale;  // offline: a description of each entry that was left out, such as "the component vllm"
  // By component, the error for a local source that does not exist. Such a source is not read, and the caller
  // decides whether the error matters.
  std::map<std::string, Error> missing_sources;
  std::vector<Error> variant_errors;  // why parts that only variants need could not be locked
  Lock fallback;                      // the old lock if any variant's part was skipped, and otherwise empty
  // What requirements files say, and the lock does not honour. Only the files that were parsed count.
  std::vector<Warning> warnings;

  // Adds the warnings that are new. Several images may read the same file.
  void warn(const std::vector<Warning>& more_warnings);
  // The lock to save: `lock`, completed from `fallback`, so that a skipped variant does not lose its pins.
  Lock lock_to_save() const;
};

// `stack` is the result of read_stack(). `old_lock` is empty if the stack has no lock yet.
LockResult lock_stack(const Stack& stack, const Lock& old_lock, const site::Settings& settings,
                      const LockOptions& options);

// Runs `work`. An error from `work` gets the prefix "cannot lock SUBJECT". An error without a source location
// also gets `place`.
void with_lock_error_context(const SourceLocation& place, const std::string& subject,
                             const std::function<void()>& work);

// A digest of the "kit": the scripts in kit/, which this program runs in the steps of a stack.
std::string kit_digest();

}  // namespace slipway::stack
