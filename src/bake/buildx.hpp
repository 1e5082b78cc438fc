#pragma once

// Lets the buildx client evaluate bake files. The client only prints, so no Docker daemon is needed.

#include <memory>
#include <string>
#include <vector>

#include "bake/bake.hpp"
#include "base/process.hpp"

namespace slipway::bake {

class Buildx {
 public:
  // Finds `docker buildx`, or else a program named docker-buildx or buildx.
  // If none is installed, throws `reason`, which says why the client is needed, with a remedy.
  Buildx(const std::vector<std::shared_ptr<const SourceFile>>& files, const Error& reason);

  Selection select(const std::vector<std::string>& names, const std::vector<Override>& overrides) const;
  std::vector<ListedTarget> list_targets() const;
  std::vector<Variable> list_variables() const;

 private:
  // Returns the JSON that the client prints.
  Value run(const std::vector<std::string>& arguments) const;

  Command command_;  // up to and including the --file flags
};

}  // namespace slipway::bake
