#pragma once

// An extra line for the /etc/hosts file of a build step.

#include <string>

namespace slipway {

// A host name and its IP address, as --add-host gives them.
struct HostEntry {
  std::string name;
  std::string address;
};

}  // namespace slipway
