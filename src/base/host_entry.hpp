#pragma once

#include <string>

namespace slipway {

// A host name and its IP address, as --add-host gives them for the /etc/hosts file of a step.
struct HostEntry {
  std::string name;
  std::string address;
};

}  // namespace slipway
