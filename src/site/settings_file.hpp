#pragma once

// Parses the site settings file, Slipway's TOML configuration of proxies, mirrors, CA certificates, cache
// size and Slurm jobs. docs/site-settings.md describes each key.

#include "base/toml.hpp"
#include "site/settings.hpp"

namespace slipway::site {

// Validates the top-level table of the file, and converts it to Settings.
// An error may quote a password. Use Settings::load(), which masks the passwords.
Settings read_settings(const TomlValue& file);

}  // namespace slipway::site
