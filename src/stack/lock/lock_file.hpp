#pragma once

// A lock file. It has a "part" for each platform, and for each combination of the stack's matrix.
//
// Schema 1 holds one part, for a stack without a matrix. That part counts as locked for the host's platform.
//
//   schema = 1
//   kit = "a9c9bc21a2681c0e"      a digest of Slipway's build scripts
//   ENTRIES                       see lock_entries.cpp
//
// Schema 2 holds any other set of parts. An entry that several parts have stands once.
//
//   schema = 2
//   kit = "a9c9bc21a2681c0e"
//   parts = ["linux/amd64 hopper", "linux/arm64 hopper"]
//
//   [[groups]]
//   parts = ["linux/arm64 hopper"]
//   ENTRIES                       of exactly those parts, as [groups.python."NAME"] and so on

#include <compare>
#include <map>
#include <string>

#include "stack/lock/lock.hpp"

namespace slipway::stack {

struct LockPartName {
  std::string platform;     // such as "linux/arm64"
  std::string combination;  // empty for a stack without a matrix

  std::string str() const;
  auto operator<=>(const LockPartName&) const = default;
};

struct LockFile {
  std::string kit;  // Lock::kit of every part; empty if there is no file
  std::map<LockPartName, Lock> parts;

  // A damaged file is an input error. A file with another schema throws ErrorKind::NewerFormat.
  static LockFile read(const fs::path& file);
  // The content of the file. Equal locks give equal text.
  std::string text() const;
};

}  // namespace slipway::stack
