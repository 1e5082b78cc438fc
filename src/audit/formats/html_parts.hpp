#pragma once

// The parts of the audit's HTML page that have files of their own.

#include <string>
#include <string_view>

#include "audit/report.hpp"

namespace slipway::audit {

// The result is safe in an element's text, and in a quoted attribute.
std::string escape_html(std::string_view text);

// A map of the packages' sizes. Uses the page's CSS class "map".
std::string treemap_html(const Report& report);

}  // namespace slipway::audit
