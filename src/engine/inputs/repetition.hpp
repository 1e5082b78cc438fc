#pragma once

// Stops a build whose stages multiply their files.
//
// Copying a stage's files costs almost nothing at first, because trees share their nodes. So 40 stages that
// each copy the previous stage twice describe a trillion files, which no build can finish.

#include <cstddef>
#include <vector>

#include "engine/inputs/selection.hpp"

namespace slipway::engine {

// A selection is refused only if it exceeds both limits, so a large data set is never refused.
struct RepetitionLimits {
  // A higher number makes a runaway build work for longer before the build is refused.
  size_t files = 500'000;
  // The average number of copies of each distinct file. Real images stay far below this number.
  size_t copies = 50;
};

// Throws an input error if the selection is very large, and consists of the same few files over and over.
// Files count as the same if they have the same name and content. Directories count as files.
void refuse_repeated_files(const std::vector<SelectedFile>& selection, RepetitionLimits limits = {});

}  // namespace slipway::engine
