#pragma once

// The inputs of a build that come from outside its context, as SLSA provenance lists them.

#include <map>
#include <string>
#include <vector>

#include "engine/inputs/build_sources.hpp"
#include "plan/graph.hpp"
#include "stack/lock/lock.hpp"

namespace slipway::driver {

// The strings may still hold credentials. See driver/attest/public_text.hpp.
struct Dependency {
  std::string uri;   // a URL or a package URL; may be empty
  std::string name;  // what the build calls the input; may be empty
  std::map<std::string, std::string>
      digest;  // hexadecimal digits, by algorithm; empty if the input is not pinned
  // If a pin accepts several files, such as a wheel and an sdist: the SHA-256 of each file.
  std::vector<std::string> accepted_sha256;
};

// The base images, URLs and git repositories that the target's stages read.
// `named_contexts` has the location of each named context.
std::vector<Dependency> dependencies_of_target(const plan::Graph& graph, size_t target,
                                               const engine::BuildSources& sources,
                                               const std::map<std::string, std::string>& named_contexts);

// The pins of a stack's lock file. `image_environment` names the Python environment of the image that is
// built. The environments of the stack's other images are left out.
std::vector<Dependency> dependencies_in_lock(const stack::Lock& lock, const std::string& image_environment);

}  // namespace slipway::driver
