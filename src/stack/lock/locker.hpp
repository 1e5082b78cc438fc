#pragma once

#include <functional>

#include "git/remote.hpp"
#include "image/image.hpp"
#include "stack/lock/base_contents.hpp"
#include "stack/lock/lock.hpp"

namespace slipway::stack {

struct LockOptions {
  // Offline, an entry that is stale is left out, and no tool is run that needs the network.
  bool offline = false;
  bool update_all = false;
  std::set<std::string> update;  // components, Python packages, "base" and "recipes"
  std::string target;            // what is to be built; empty locks the whole stack
  git::GitAccess git;
  // The image of this name, afresh if the flag is set; unset for one that cannot be pinned.
  std::function<std::optional<image::Image>(const std::string&, bool)> find_base;
  std::function<BaseFiles(const image::Image&)> open_base;
  std::function<void(const std::string&)> say = [](const std::string& /*doing*/) {};
};

struct Locked {
  Lock lock;
  Words stale;                          // offline: what was left out
  std::map<std::string, Error> absent;  // local sources that are not there, by component: they stay unlocked
  std::vector<Error> variant_faults;    // why parts that only variants need are left out
  Lock unchecked;                       // the old lock, if parts were left out that it may hold

  // What is written to the file, so that no variant loses its pins.
  Lock whole() const;
};

// A lock for the stack that keeps all of `old` that still fits.
Locked lock_stack(const Stack& stack, const Lock& old, const site::Settings& settings,
                  const LockOptions& options);

// Runs `work`, whose errors get a place and the words "cannot lock SUBJECT".
void locking(const Place& place, const std::string& subject, const std::function<void()>& work);

// Of the scripts that this program builds with.
std::string kit_digest();

}  // namespace slipway::stack
