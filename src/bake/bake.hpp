#pragma once

// Reads the files of `docker buildx bake`, which describe several builds, and gives typed targets.
//
// Slipway reads two of the three forms itself: JSON (json/) and Compose (compose/). If a file is HCL, or has
// an expression that Slipway cannot evaluate, all files are handed to `docker buildx bake --print`
// (buildx.hpp).
//
//   files --read--> Definitions --inherits, --set, groups--> Selection

#include <string>
#include <vector>

#include "bake/selection.hpp"
#include "bake/target.hpp"

namespace slipway::bake {

struct Request {
  std::vector<std::string> files;    // "-" is standard input. Empty: the usual files of the current directory
  std::vector<std::string> targets;  // names or patterns of targets and groups. Empty: "default"
  std::vector<std::string> overrides;  // the values of --set
  Environment environment;
};

// The environment variables of this process.
Environment process_environment();

Selection read_selection(const Request& request, std::vector<Warning>& warnings);

// A target or a group, as --list shows it.
struct ListedTarget {
  std::string name;
  std::string description;  // that of a group ends with its members
  bool is_group = false;
};

// These two functions use only the files and the environment of the request.
std::vector<ListedTarget> list_targets(const Request& request, std::vector<Warning>& warnings);
std::vector<Variable> list_variables(const Request& request, std::vector<Warning>& warnings);

}  // namespace slipway::bake
