#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "site/step_settings.hpp"

namespace slipway::site {

// What makes apt trust a bundle and fetch from mirrors, while its sources and lists keep the original URLs.
struct AptConfig {
  std::string text;               // in apt.conf's syntax
  std::vector<SiteFile> methods;  // programs that `text` expects in `directory`
};

// `bundle` is the path of a PEM file, or empty.
AptConfig apt_config(const std::vector<Mirror>& mirrors, std::string_view bundle, std::string_view directory);

// What this host's apt is told about expired indexes, as lines of apt.conf; empty if nothing.
const std::string& host_apt_date_checks();

}  // namespace slipway::site
