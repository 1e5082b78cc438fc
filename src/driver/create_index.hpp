#pragma once

// The entry point of `slipway index create`, which gives images of several platforms one name.

#include <string>
#include <vector>

#include "exporter/exporter.hpp"

namespace slipway::driver {

struct IndexRequest {
  // Image names, ids, layouts or archives. A source that is an index adds all its images.
  std::vector<std::string> sources;
  bool pull = false;  // whether a registry is asked even for a name that the store has
  exporter::Options outputs;
};

// Lists the images and their attestations in one index, and writes or pushes the index. No manifest changes.
// Two images of one platform are an input error. `log` receives lines of progress. Returns the index's
// digest.
Digest create_index(const IndexRequest& request, const exporter::PushLog& log);

}  // namespace slipway::driver
