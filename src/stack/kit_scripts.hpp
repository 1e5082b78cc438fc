#pragma once

// Lists the dependencies among the scripts in kit/, which the RUN steps of a generated Dockerfile call to
// fetch, compile and install software.
//
// A mounted file is part of a step's cache key. So a step mounts only the script that it runs, and the
// scripts that this script sources, imports or calls. An edit to any other script leaves the step cached.
// A unit test compares the list with the text of the scripts.

#include <string>
#include <vector>

#include "stack/stack.hpp"

namespace slipway::stack::kit {

// A script, with the files that only this script uses. All paths are relative to kit/.
struct ScriptGroup {
  std::string script;
  // These files lie in the script's directory.
  Strings helpers;
  // The scripts of the other groups that this group's files use directly.
  Strings needs;
};

// Every file of kit/ is in exactly one group, except for kit/host/, which no step mounts.
const std::vector<ScriptGroup>& script_groups();

// The group of a script such as "system/pip.sh". Throws an Error if the script has no group.
const ScriptGroup& group_of(const std::string& script);

}  // namespace slipway::stack::kit
