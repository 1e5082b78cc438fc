#pragma once

// Says what slimming has dropped: in a file of the image, and in a few lines for the user.

#include <string>

#include "driver/slim/slim.hpp"
#include "driver/slim/slim_plan.hpp"

namespace slipway::driver {

// Such as "sm_80,sm_90". The order of the request does not matter.
std::string names_of_gpus(const SlimRequest& request);

// Adds /usr/share/slipway/slim.json to `tree`. `original` is the image's tree before slimming.
image::NodePtr with_slim_record(const image::NodePtr& tree, const image::NodePtr& original,
                                const SlimPlan& plan, const SlimRequest& request,
                                store::ContentStore& contents);

SlimReport describe_slimming(const image::NodePtr& original, const SlimPlan& plan);

}  // namespace slipway::driver
