#pragma once

// Slimming drops the GPU code that none of the named GPUs can use. docs/slim.md says what goes and what
// stays.
//
// Each layer of the base image, and each step, is edited in place. A further layer on top would only hide
// the old files, and the image would grow. A last step then corrects the packages' records of their files,
// and adds a record of what was dropped.

#include <string>
#include <vector>

#include "base/error.hpp"
#include "driver/slim/slim_request.hpp"
#include "store/snapshot.hpp"

namespace slipway::driver {

// What slimming has to tell the user.
struct SlimReport {
  std::string summary;  // whole lines
  std::vector<Warning> warnings;
};

// Replaces `top` with the slimmed chain of snapshots, which has one step more, and adds that step to
// `config`. Returns false, and changes nothing, if there is nothing to drop.
// Throws if a verdict of the audit for the named GPUs would change.
bool slim_snapshot(store::Store& store, const SlimRequest& request, store::SnapshotPtr& top,
                   image::Config& config, SlimReport& report);

// The same for an existing image. The new blobs are in the store.
image::Image slim_image(store::Store& store, const SlimRequest& request, const image::Image& image,
                        SlimReport& report);

}  // namespace slipway::driver
