// An order is all that a worker needs to plan a build as its submitter did, and to compute the same keys. It
// lies in the shared cache, with the base images, what ADD fetches, and those files of the contexts that
// steps ask for. So a worker needs neither the context nor a registry, and an edit while a job is queued does
// not reach it.
//
// It holds no secret, proxy argument or --build-env.
#pragma once

#include "build/step.hpp"

namespace slipway::cluster {

struct Order {
  std::string dockerfile;  // its bytes
  std::string file_name;
  plan::Options plan;
  std::map<std::string, std::string> named_contexts;
  // Of build::Options, these count: no_cache, no_cache_stages, network, extra_hosts and project.
  build::Options options;
  // Set if the cache is ruled out: then only results with this mark count.
  std::string run;
  build::OriginOptions::Given given;
};

// Fills in `given`. The same build gives the same name, however far it has come.
Digest publish_order(build::Engine& engine, const plan::Graph& graph, Order order);
Order fetch_order(cache::SharedCache& shared, const Digest& name);

}  // namespace slipway::cluster
