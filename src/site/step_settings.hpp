#pragma once

// Passes the site settings, which are the proxies, mirrors and CA certificates in Slipway's configuration
// file, to the programs inside a RUN step: apt, dnf, git, pip, uv, conda, curl and others. The programs get
// environment variables and temporary files, none of which is in a cache key or a layer.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/root_path.hpp"
#include "site/settings.hpp"

namespace slipway::site {

// Where a step finds the files below. The directory is under /dev, because no layer includes /dev.
constexpr std::string_view kSiteDirectory = "/dev/.slipway";

// A file in kSiteDirectory. Every user of the step can read the file.
struct SiteFile {
  std::string name;
  std::string content;
  bool executable = false;
};

// Text that is temporarily inserted into a file of the image, for a program that reads no variable.
// If the step modifies that file, Slipway removes the text again before it stores the result.
struct Insertion {
  RootPath path;
  size_t offset = 0;  // in bytes
  std::string addition;
};

// Everything to add to a step that has network access.
struct StepSettings {
  std::vector<std::string> env;  // "NAME=value" entries, which override the step's own variables
  std::vector<SiteFile> files;
  std::vector<Insertion> insertions;
};

// Reads a regular file of the step's root file system, following symlinks. Returns nullopt if there is none.
using ReadStepFile = std::function<std::optional<std::string>(const RootPath&)>;

// `env` is the step's own environment. A choice that the Dockerfile or the image has made, such as its own
// proxy or package index, wins over the site settings.
StepSettings settings_for_step(const Settings& settings, const std::vector<std::string>& env,
                               const ReadStepFile& read_step_file);

}  // namespace slipway::site
