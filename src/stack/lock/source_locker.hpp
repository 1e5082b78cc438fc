#pragma once

// Locks the source of a component, which is a project that is built for an image. That means recording the
// exact commits or hashes ("pins") of the source and its patches in the lock file, and reading the project's
// metadata from the pinned source.

#include <compare>
#include <map>
#include <optional>
#include <string>

#include "stack/lock/downloader.hpp"
#include "stack/lock/host_tools.hpp"
#include "stack/lock/locker.hpp"
#include "stack/lock/source_files.hpp"

namespace slipway::stack {

class SourceLocker {
 public:
  // All arguments must outlive this object.
  SourceLocker(const Stack& stack, const site::Settings& settings, const LockOptions& options,
               HostTools& tools, Downloader& downloader)
      : stack_(stack), settings_(settings), options_(options), tools_(tools), downloader_(downloader) {}

  // Returns the component's entry for the lock. `old_entry` may be null; its pins are kept while they fit.
  // Returns nullopt if the entry cannot be made without the network, and LockOptions::offline is set.
  std::optional<LockedComponent> lock(const Component& component, const LockedComponent* old_entry);

 private:
  struct RefInRepository {
    std::string repository;
    std::string ref;

    auto operator<=>(const RefInRepository&) const = default;
  };

  bool can_reuse(const LockedComponent& old_entry, const Component& component) const;
  // These two functions return nullopt if they would need the network while offline.
  std::optional<Variables> pin_patches(const Component& component, const Variables& old_pins);
  std::optional<std::string> pin_patch(const Patch& patch, const Variables& old_pins);

  // Each of these functions completes the pins in `entry`, and reads entry.project from the source.
  void lock_directory(const Component& component, LockedComponent& entry);
  void lock_git(const Component& component, LockedComponent& entry);
  void lock_sdist(const Component& component, LockedComponent& entry);
  void lock_archive(const Component& component, LockedComponent& entry);

  PinnedPackage find_sdist(const Component& component, const std::string& pinned_version);
  void update_project(const Component& component, const SourceFiles& files, LockedComponent& entry);
  void update_uv_project(const Component& component, const SourceFiles& files, LockedComponent& entry);
  std::string git_url_of(const std::string& repository) const;
  git::GitRevision resolve_ref(const std::string& repository, const std::string& ref);

  const Stack& stack_;
  const site::Settings& settings_;
  const LockOptions& options_;
  HostTools& tools_;
  Downloader& downloader_;
  // Components that name the same branch of one repository get the same commit, even if the branch moves.
  std::map<RefInRepository, git::GitRevision> resolved_refs_;
};

}  // namespace slipway::stack
