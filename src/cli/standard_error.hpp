#pragma once

// Output to standard error that cannot fail. A build must not fail because nobody reads its progress.

#include <string_view>

namespace slipway::cli {

// Writes all of `text` without buffering. After an error, such as a closed pipe, drops the remaining text.
void write_to_stderr(std::string_view text);

}  // namespace slipway::cli
