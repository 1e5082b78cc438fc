#pragma once

// Works out which settings of a host, or of the container that Slipway runs in, keep a step from starting.
// These functions do no I/O.

#include <string>
#include <vector>

#include "doctor/confinement.hpp"

namespace slipway::doctor {

// A setting that has to change. The texts are for people.
struct Obstacle {
  std::string found;
  std::string admin_request;  // completes the sentence "ask an administrator to ..."
};

// All that is known about a host on which a container has failed to start.
struct Evidence {
  Confinement confinement;
  Refusals refusals;
  bool seccomp_refuses_user_namespaces = false;
  // The request to change a sysctl that turns user namespaces off, or an empty string.
  std::string sysctl_request;
  // Whether AppArmor takes the capabilities away from a new user namespace, as on Ubuntu.
  bool apparmor_restricts_user_namespaces = false;
};

// Returns every setting that explains the refusals, and those that are sure to cause the next refusals.
// The list is empty only if nothing was refused.
std::vector<Obstacle> find_obstacles(const Evidence& evidence);

// Real root needs more capabilities than CAP_SYS_ADMIN. Returns the names of those that it lacks, as in
// "CHOWN". Some of them would not stop a step, but would change the files that the step leaves.
std::vector<std::string> missing_capabilities(const Confinement& confinement);

// The request to add `capabilities`, whose names are as above.
std::string capabilities_request(const std::vector<std::string>& capabilities);

constexpr const char* kSeccompRequest = "start the container with --security-opt seccomp=unconfined";

}  // namespace slipway::doctor
