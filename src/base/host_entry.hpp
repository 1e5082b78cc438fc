#pragma once

#include <string>

namespace slipway {

// A line of /etc/hosts.
struct HostEntry {
  std::string name;
  std::string address;
};

}  // namespace slipway
