#pragma once

// Guesses from an image's name which environment variables the image sets.
// `slipway check` looks up no image, and so needs this guess. A build reads the image's config instead.

#include <string>

namespace slipway::plan {

// `image` is empty if even the name of the image is unknown.
bool image_probably_sets(const std::string& image, const std::string& variable);

// Whether `variable` is a version that selects a project's own image, as APP_VERSION=1.2 selects
// "team/app:1.2". Such an image tends to record the version under the same name.
bool image_probably_records(const std::string& image, const std::string& variable, const std::string& value);

}  // namespace slipway::plan
