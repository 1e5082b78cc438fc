#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "image/reference.hpp"

namespace slipway::cache {

// Where a shared cache is: in a repository if `name` is set, else in `directory`.
struct Location {
  fs::path directory;  // absolute
  std::optional<image::Reference> name;
  bool insecure = false;
  bool mounts = false;    // the directories of cache mounts are published too
  bool is_first = false;  // it is asked before the store

  // As buildx spells the value of --cache-from and --cache-to. Its keys that mean nothing here are accepted.
  static Location parse(const std::string& flag, const std::string& text);
  std::string flag_value() const;
  std::string shown() const { return name ? name->familiar() : directory.string(); }
  bool is_same_place(const Location& other) const {
    return directory == other.directory && name == other.name;
  }
};

struct Locations {
  std::vector<Location> from;
  std::vector<Location> to;
};

}  // namespace slipway::cache
