#pragma once

// The three output formats of `slipway plan`.

#include <string>

#include "driver/preview.hpp"

namespace slipway::cli {

std::string plan_text(const driver::BuildPreview& preview);
std::string plan_json(const driver::BuildPreview& preview);
std::string plan_dot(const driver::BuildPreview& preview);  // for Graphviz

}  // namespace slipway::cli
