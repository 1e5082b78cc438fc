// An order is all that a worker needs to plan a build as its submitter did, and to compute the same keys. It
// lies in the shared cache, with the base images, what ADD fetches, and those files of the contexts that
// steps ask for. So a worker needs neither the context nor a registry, and an edit while a job is queued does
// not reach it.
//
// It holds no secret, proxy argument or --build-env.
#pragma once

#include "engine/step.hpp"

namespace slipway::cluster {

struct BuildSpec {
  std::string dockerfile;  // its bytes
  std::string file_name;
  plan::Options plan;
  std::map<std::string, std::string> named_contexts;
  std::string project;  // engine::Options::project
  // Set if the cache is ruled out: then only results with this mark count.
  std::string run;
  engine::SourceOptions::Given given;
};

// Fills in `given`. The same build gives the same name, however far it has come.
Digest publish_spec(engine::Engine& engine, const plan::Graph& graph, BuildSpec spec);
BuildSpec fetch_spec(cache::SharedCache& shared, const Digest& name);

}  // namespace slipway::cluster
