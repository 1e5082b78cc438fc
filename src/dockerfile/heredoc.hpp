#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "dockerfile/instructions.hpp"

namespace slipway::dockerfile {

// The words of a shell line, as written. "<<" and the name after it are one word. None if a quote stays open.
std::vector<std::string_view> shell_words(std::string_view line);

// The heredoc, still empty, that a word such as <<EOF, <<-"EOF" or 3<<EOF opens.
std::optional<Heredoc> heredoc_opened_by(std::string_view word);

}  // namespace slipway::dockerfile
