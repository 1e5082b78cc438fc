#pragma once

// The "reads" of a command: every path that its processes have named in a system call, found or not.

#include <cstdint>
#include <map>
#include <string>

namespace slipway::sandbox {

// How much a command may have learnt at a path. Each value includes the values before it.
// These numbers are stored on disk, and must not change.
enum class ReadDepth : uint8_t {
  File = 0,     // the file's content and metadata, or that there is no such file
  Listing = 1,  // the names in a directory
  Subtree = 2,  // everything at and below a path that the command has renamed, linked or removed
};

// The paths are absolute, and as the command spelt them: with symlinks and "..".
using Reads = std::map<std::string, ReadDepth>;

}  // namespace slipway::sandbox
