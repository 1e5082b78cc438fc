#pragma once

// Configures apt to use the CA certificates and mirrors of the site, which is the user's company or cluster.
// apt's sources and package lists keep the original URLs, so an image does not depend on the site.

#include <string>
#include <string_view>
#include <vector>

#include "site/step_settings.hpp"

namespace slipway::site {

struct AptConfig {
  std::string text;               // in the syntax of apt.conf; empty if there is nothing to configure
  std::vector<SiteFile> methods;  // scripts that `text` refers to
};

// `ca_bundle_path` names a PEM file, or is empty.
// The caller must put the scripts of the result into `methods_directory`.
AptConfig apt_config(const std::vector<Mirror>& mirrors, std::string_view ca_bundle_path,
                     std::string_view methods_directory);

// The host's settings of Acquire::Check-Valid-Until and Acquire::Check-Date, as lines of apt.conf.
// They tell apt whether to accept expired indexes. Empty if the host has no apt or sets neither.
const std::string& host_apt_date_checks();

}  // namespace slipway::site
