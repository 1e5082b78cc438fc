#pragma once

// The checks of `slipway doctor`: whether this host can build, and what to ask an administrator for.
//
// Where possible, a check tries the operation itself instead of reading the host's settings.

#include <string>
#include <vector>

#include "store/store.hpp"

namespace slipway::doctor {

// The result of one check. The texts are for people.
struct HostCheck {
  enum class Status {
    Ok,
    Limited,  // builds work, but something is slower or missing
    Blocked,  // no RUN step can work
  };

  std::string subject;  // the check's name, such as "overlay"
  Status status = Status::Ok;
  std::string found;          // what the check has found
  std::string consequence;    // what that means for builds; completes the sentence "so ..."
  std::string admin_request;  // the remedy, if any; completes the sentence "ask an administrator to ..."
};

// Runs all checks: namespaces, overlay, ids, cgroups, disk and programs.
std::vector<HostCheck> check_host(store::Store& store);

// Throws an error with a remedy unless this host can run a RUN step.
// The store (Slipway's local data directory) remembers a success until the machine restarts, so later
// calls are cheap.
void require_containers(store::Store& store);

}  // namespace slipway::doctor
