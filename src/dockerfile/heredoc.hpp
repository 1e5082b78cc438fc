#pragma once

// Finds the words that open heredocs in the command line of a RUN, COPY or ADD.

#include <optional>
#include <string_view>
#include <vector>

#include "dockerfile/instructions.hpp"

namespace slipway::dockerfile {

// Splits a shell line into words, which keep their quotes. "<<" and the name after it form a single word,
// even with a blank between them. Returns no words if a quote is not closed.
std::vector<std::string_view> shell_words(std::string_view line);

// Parses a word such as <<EOF, <<-"EOF" or 3<<EOF into a heredoc that has no content yet.
// Returns nullopt for any other word.
std::optional<Heredoc> heredoc_opened_by(std::string_view word);

}  // namespace slipway::dockerfile
