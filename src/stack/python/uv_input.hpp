#pragma once

// Translates a ResolveRequest, which holds the requirements and constraints for one set of Python packages,
// into files and arguments for `uv pip compile`.

#include <vector>

#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// Changes to uv's input that earlier, failed runs for the same request have shown to be necessary.
struct UvAdjustments {
  // The metadata of packages without wheels. Slipway reads it from the sources, since uv may not build them.
  std::vector<PackageMetadata> sdists;
  // "NAME @ URL" for each of `sdists` that computes its version, so that the version is unknown.
  Strings unversioned;
  // Indexes that give no upload times, to which exclude_newer therefore cannot apply.
  Strings undated_indexes;
  // Whether all the base's packages must keep working, even those that the stack does not require.
  bool protects_base_packages = true;
};

// Writes the input files into `directory`, and returns the arguments for a run of uv in that directory.
Strings write_uv_input(const ResolveRequest& request, const UvAdjustments& adjustments,
                       const fs::path& directory);

// The URLs of all the indexes that the request names, each with a final slash.
Strings custom_indexes_of(const ResolveRequest& request);

}  // namespace slipway::stack
