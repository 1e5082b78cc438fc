#pragma once

// Loads Compose files into one project, with `extends` and `include` resolved.

#include <memory>
#include <vector>

#include "bake/value.hpp"

namespace slipway::bake {

struct ComposeProject {
  Value document;           // in the form that long_form.hpp describes
  Environment environment;  // with the variables of .env
};

// As in buildx, .env and the paths in these files are relative to the current directory, wherever the files
// are. The paths in an included or extended file are relative to that file.
ComposeProject load_compose_project(const std::vector<std::shared_ptr<const SourceFile>>& files,
                                    const Environment& environment, std::vector<Warning>& warnings);

}  // namespace slipway::bake
