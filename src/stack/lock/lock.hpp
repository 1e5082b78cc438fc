#pragma once

// The lock file, version 1: TOML that this writes and reads. Each entry holds what was asked, or a digest of
// that, beside the answer, so that an edit of the stack makes stale only the entries that it touches.

#include "stack/stack.hpp"

namespace slipway::stack {

// A package of Python or of conda-forge.
struct PinnedPackage {
  std::string name;
  std::string version;
  Words hashes;           // SHA-256 of each file that fits the platform
  std::string url;        // empty for the default index, so that a lock serves behind any mirror
  std::string commit;     // if `url` is a repository
  std::string directory;  // in that repository
  bool source = false;    // there is no wheel
  std::string build;      // conda's
  bool in_base = false;   // the base's Python has this version, so nothing is installed

  std::string requirement() const;  // as an installer takes it, with hashes
  std::string shown() const;        // its commit, else its version, else its hash
  bool operator==(const PinnedPackage&) const = default;
};

struct Environment {
  std::string inputs;
  std::vector<PinnedPackage> pins;
  // The requirements files that were read, and a digest of the inputs with those files as plain bytes.
  // While that digest holds, no Python is needed to tell that the entry is fresh.
  Words files;
  std::string unparsed_inputs;
  Words wanted_of_base;  // the base's packages that the stack itself asks for

  const PinnedPackage* find(const std::string& name) const;
  std::vector<PinnedPackage> without_wheels() const;
};

struct LockedBase {
  std::string digest;
  std::string user;
  std::string cuda;  // versions, as the image's variables give them
  std::string rocm;
  std::string glibc;  // empty if it was not read
};

// What a source says of itself.
struct Project {
  std::string kind;  // python, cargo, cmake, autotools, make; empty if it is none of them
  std::string name;
  bool pure = false;  // no file of it could hold GPU code
  Words build_requires;
  Words run_requires;
  std::string version;  // where it is written out; not kept in the lock
};

struct LockedComponent {
  std::string source;
  std::string commit;
  std::string tag;
  std::string version;
  std::string sha256;
  Variables patches;   // a commit or a SHA-256, by the patch's name
  std::string inputs;  // of `project`
  Project project;
  Words late_requires;  // that only the built wheel told

  std::string shown() const;
};

// What LockedComponent::source must be for the entry to be this component's.
std::string source_of(const Component& component);

struct Lock {
  std::string kit;                          // the digest of the scripts that build it
  std::map<std::string, LockedBase> bases;  // by name
  Variables downloads;                      // SHA-256 by URL
  std::map<std::string, LockedComponent> components;
  std::map<std::string, Environment> python;
  std::map<std::string, Environment> conda;
  std::map<std::string, Files> recipes;

  static Lock read(const fs::path& file);
  std::string text() const;
  // Takes the entries of `other` that this lock lacks.
  void fill_from(const Lock& other);
};

// Null if there is none.
template <class Value>
const Value* entry_of(const std::map<std::string, Value>& entries, const std::string& name) {
  const auto found = entries.find(name);
  return found == entries.end() ? nullptr : &found->second;
}

// What differs, a line each, such as "moved numpy (image): 2.1.0 -> 2.2.0".
Words describe_changes(const Lock& before, const Lock& after);

// A string as TOML writes it.
std::string toml_string(std::string_view text);
std::string toml_list(const Words& words);

}  // namespace slipway::stack
