#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/root_path.hpp"
#include "site/settings.hpp"

namespace slipway::site {

// Where a step finds the site's files. It lies in /dev, which no layer holds.
constexpr std::string_view kSiteDirectory = "/dev/.slipway";

struct SiteFile {
  std::string name;  // directly in kSiteDirectory, readable by everyone
  std::string content;
  bool executable = false;
};

// For a client that reads no variable: the step sees one of its own files with some lines added. If the step
// changes that file, the engine takes `addition` out again before the result is stored.
struct Insertion {
  RootPath path;
  size_t offset = 0;
  std::string addition;
};

// What a step with a network needs in order to reach it the site's way. None of it is in a cache key.
struct StepSettings {
  std::vector<std::string> env;  // "NAME=value", to be set over the step's own
  std::vector<SiteFile> files;
  std::vector<Insertion> insertions;
};

// A regular file of the step's root, following links; unset if there is none.
using ReadStepFile = std::function<std::optional<std::string>(const RootPath&)>;

// `env` is the step's own. What the Dockerfile chose for itself is respected.
StepSettings settings_for_step(const Settings& settings, const std::vector<std::string>& env,
                               const ReadStepFile& read);

}  // namespace slipway::site
