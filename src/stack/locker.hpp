#pragma once

#include <functional>

#include "image/image.hpp"
#include "site/git.hpp"
#include "stack/lock.hpp"

namespace slipway::stack {

struct LockOptions {
  // Offline, an entry that is stale is left out, and no tool is run that needs the network.
  bool offline = false;
  bool update_all = false;
  std::set<std::string> update;  // components, Python packages, "base" and "recipes"
  site::GitAccess git;
  // The image of this name, afresh if the flag is set; unset for one that cannot be pinned.
  std::function<std::optional<image::Image>(const std::string&, bool)> find_base;
  std::function<void(const std::string&)> say = [](const std::string& /*doing*/) {};
};

struct Locked {
  Lock lock;
  Words stale;                          // offline: what was left out
  std::map<std::string, Error> absent;  // local sources that are not there, by component: they stay unlocked
};

// A lock for the stack that keeps all of `old` that still fits.
Locked lock_stack(const Stack& stack, const Lock& old, const site::Settings& settings,
                  const LockOptions& options);

// Of the scripts that this program builds with.
std::string kit_digest();

}  // namespace slipway::stack
