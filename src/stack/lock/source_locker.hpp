#pragma once

#include "net/client.hpp"
#include "stack/lock/locker.hpp"
#include "stack/lock/source_files.hpp"
#include "stack/python/resolver.hpp"

namespace slipway::stack {

// Pins components' sources and patches, and reads what the sources say of themselves.
class SourceLocker {
 public:
  SourceLocker(const Stack& stack, const site::Settings& settings, const LockOptions& options,
               Resolver& resolver)
      : stack_(stack), settings_(settings), options_(options), resolver_(resolver), client_(settings) {}

  // `old` may be null. Unset if that would take the network, and the options forbid it.
  std::optional<LockedComponent> lock(const Component& component, const LockedComponent* old);
  // Object stores send gzip's content encoding unasked. ADD undoes that encoding; Python's installers do not.
  enum class Encoding { Undo, Keep };
  // To a file that lasts until the next download. Returns its SHA-256.
  std::string download(const std::string& url, Encoding encoding = Encoding::Undo);

 private:
  std::string address_of(const std::string& repository) const;
  git::GitRevision resolve(const std::string& repository, const std::string& ref);
  Project read_source(const Component& component, const SourceFiles& files, const Project& before) const;
  Project read_git(const Component& component, LockedComponent& locked);
  Project read_packed(const Component& component, LockedComponent& locked);
  bool lock_patches(const Component& component, const Variables& old, Variables& patches);

  const Stack& stack_;
  const site::Settings& settings_;
  const LockOptions& options_;
  Resolver& resolver_;
  net::Client client_;
  TempDir scratch_;
  std::map<std::pair<std::string, std::string>, git::GitRevision> revisions_;
};

}  // namespace slipway::stack
