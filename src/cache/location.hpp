#pragma once

// Parses the values of --cache-from and --cache-to. Each value names a "shared cache": a build cache in a
// directory or a registry, which several machines can use. docs/shared-cache.md lists the keys.

#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "image/reference.hpp"

namespace slipway::cache {

// Where a shared cache is, and how to use it.
struct Location {
  // The cache is in a registry if `name` is set, and otherwise in `directory`, which is absolute.
  fs::path directory;
  std::optional<image::Reference> name;

  bool insecure = false;  // registry.insecure=true: accept any TLS certificate, or plain HTTP
  bool mounts = false;    // mounts=true: also publish the directories of RUN --mount=type=cache
  bool is_first = false;  // first=true: ask the shared caches before the local build cache

  // Parses the syntax of buildx. Keys that only matter to BuildKit are accepted and ignored.
  // `flag` is the name of the flag, for error messages.
  static Location parse(const std::string& flag, const std::string& text);
  // A text that parse() accepts, for the command line of `slipway worker`, which builds a stage on another
  // host. `is_first` is left out.
  std::string flag_value() const;

  // The directory or the repository, for messages.
  std::string display_name() const;
  // Compares only the directory or the repository, and not the options.
  bool is_same_cache(const Location& other) const;
};

// The shared caches of a build. A cache may be in both lists.
struct Locations {
  std::vector<Location> from;
  std::vector<Location> to;
};

// Those of the writable caches that get a result. The targets of a bake file may each have their own.
class Destinations {
 public:
  // All writable caches.
  Destinations() = default;
  explicit Destinations(std::vector<Location> caches) : caches_(std::move(caches)) {}

  bool includes(const Location& cache) const;
  void add(const Destinations& other);

 private:
  std::optional<std::vector<Location>> caches_;
};

}  // namespace slipway::cache
