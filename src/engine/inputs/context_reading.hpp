#pragma once

// Reads everything that a build needs from its contexts before the first step, as one consistent version.
// An edit during a long build then affects neither the build's image nor its success.

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "engine/inputs/selection.hpp"
#include "plan/graph.hpp"

namespace slipway::engine {

// One path or pattern that a build reads from a context.
struct ContextRequest {
  plan::Source context;
  FileRequest files;
  SourceLocation place;  // of the first instruction that makes the request
};

// What the graph's COPY, ADD, mount and FROM instructions read from contexts, in the order of the
// instructions and without duplicates.
std::vector<ContextRequest> context_requests(const plan::Graph& graph);

// The outcome of one request. A failure belongs to the step that makes the request, so the failure is kept
// until that step's turn.
struct ContextResult {
  std::vector<SelectedFile> selection;
  std::optional<Error> failure;
};

// The keys are digest_of(context.name, files).
using ContextResults = std::map<Digest, ContextResult>;

// Finds the files of a context by the context's id.
using ContextLookup = std::function<FileSource&(const plan::Source&)>;

// Reads the requests until the results are known to show one version of all the contexts.
// Throws an error that names a file if the files keep changing.
ContextResults read_one_version(const std::vector<ContextRequest>& requests, const ContextLookup& context_of);

}  // namespace slipway::engine
