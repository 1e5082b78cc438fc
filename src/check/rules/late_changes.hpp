#pragma once

// The lint rules LateRemoval and RecursiveChange, for a RUN that removes or changes the files of an earlier
// layer.

#include "check/analyzed_file.hpp"
#include "check/report.hpp"
#include "check/rules/layer_contents.hpp"

namespace slipway::check {

// `instruction` must be a RUN that has a step. Returns what the step adds to the image.
LayerContents check_late_changes(const AnalyzedStage& stage, const AnalyzedInstruction& instruction,
                                 const LayerContents& earlier_layers, Report& report);

}  // namespace slipway::check
