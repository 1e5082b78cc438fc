#pragma once

// Declares the build spec, which describes a build to the workers: the processes that build its stages on
// other machines. The spec holds everything that a worker needs to plan the build exactly as the submitting
// host did, and so to compute the same cache keys.
//
// The spec is published to the shared cache, a build cache that all the machines use. So are the base images,
// the downloads of ADD, and the context files that the steps read. A worker therefore needs neither the
// context nor a registry, and an edit of the context does not affect a job that is already queued.
//
// A published spec holds no secret, no proxy build argument (such as HTTP_PROXY) and no --build-env value.
// The credentials in its URLs are masked (see withheld.hpp).

#include <map>
#include <string>

#include "base/digest.hpp"
#include "engine/step.hpp"

namespace slipway::cluster {

struct BuildSpec {
  std::string dockerfile;  // the file's content
  std::string file_name;   // of the Dockerfile, for messages
  plan::Options plan;
  std::map<std::string, std::string> named_contexts;  // --build-context
  std::string project;                                // identifies the Dockerfile across builds
  // The run id, which is set if the build rules out cached results, as --no-cache does.
  // Workers mark their results with this id, and accept only results that have the mark.
  std::string run_id;
  // The images and files that the steps read. The caller of publish_spec() leaves this member empty.
  engine::SourceOptions::Resolved resolved_inputs;
  // The ids of the secrets that hold the originals of a masked Dockerfile or masked build arguments, each
  // with a checksum. The caller of publish_spec() leaves this member empty.
  std::map<std::string, uint64_t> withheld;
};

struct PublishedSpec {
  // The spec's digest, which is its name in the shared cache. The same build always has the same digest,
  // however many of its steps have finished.
  Digest name;
  std::map<std::string, std::string> secrets;  // by id: the withheld originals, which every worker needs
  std::string flags_for_secrets;               // how a user gives those secrets to a worker
};

// Collects the inputs of the graph's steps, and publishes the spec with those inputs.
PublishedSpec publish_spec(engine::Engine& engine, const plan::Graph& graph, BuildSpec spec);

// Throws if the cache lacks any part of the spec, or if another release of Slipway published the spec.
BuildSpec fetch_spec(cache::SharedCache& shared, const Digest& name);

}  // namespace slipway::cluster
