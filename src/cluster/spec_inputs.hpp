#pragma once

// Collects the build context files and the downloads that a build's steps read. The files travel with the
// description of the build to workers, the Slipway processes that build stages on other machines.

#include <map>

#include "base/digest.hpp"
#include "engine/inputs/build_sources.hpp"
#include "plan/graph.hpp"

namespace slipway::cluster {

// Each key is the digest of a request: for files of a context, for a URL, or for a git repository.
// A worker computes the same digest when one of its steps makes that request.
using InputsByRequest = std::map<Digest, engine::StepInput>;

// Reads every context file that the graph's steps use, and downloads every remote source of ADD.
// `worker_graph` has the same steps as `graph`, but the credentials in its addresses may be masked.
// An error has the source location of the step that asked for the file.
InputsByRequest collect_inputs(const engine::BuildSources& sources, const plan::Graph& graph,
                               const plan::Graph& worker_graph);

}  // namespace slipway::cluster
