#pragma once

// Keeps the credentials in URLs out of a build spec, the description of a build that workers on other
// machines read from a shared cache.
//
// A worker downloads nothing for ADD, so a masked Dockerfile and masked build arguments usually serve it just
// as well. But a credential in the command or the environment of a RUN is part of the step's cache key. The
// original Dockerfile or build argument is then "withheld": a worker gets the original as a build secret.

#include <map>
#include <string>

#include "cluster/build_spec.hpp"
#include "plan/graph.hpp"

namespace slipway::cluster {

// Build secrets, by id.
using Secrets = std::map<std::string, std::string>;

struct Withholding {
  Secrets secrets;           // what every worker must be given
  plan::Graph worker_graph;  // the graph that a worker will plan, whose ADD steps may have masked URLs
};

// Masks the credentials in `spec`, and fills in spec.withheld. `graph` is the plan of the original spec.
Withholding withhold_credentials(BuildSpec& spec, const plan::Graph& graph, plan::Resolver& resolver);

// The flags with which a user gives the withheld originals to a worker, for a message.
std::string flags_for_withheld(const BuildSpec& spec);

// On a worker, puts the withheld originals back into `spec`. In `secrets`, each original is replaced by the
// credentials in it, so that the logs hide just those. Throws if an original is missing or differs.
void restore_withheld(BuildSpec& spec, Secrets& secrets);

}  // namespace slipway::cluster
