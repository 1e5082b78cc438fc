// What this host allows.
#pragma once

#include "store/store.hpp"

namespace slipway::doctor {

struct HostCheck {
  enum class Status {
    Ok,
    Limited,  // something is slower or missing
    Blocked,  // no RUN can work
  };
  std::string subject;
  Status status = Status::Ok;
  std::string found;
  std::string plan;  // what Slipway does about it
  std::string ask;   // of an administrator
};

// It tries what it can, rather than read settings.
std::vector<HostCheck> examine_host(store::Store& store);

// Throws, with what to ask for, unless a RUN can work. A success is remembered until the machine restarts.
void require_containers(store::Store& store);

}  // namespace slipway::doctor
