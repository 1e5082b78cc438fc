// Searches the source text of a Dockerfile instruction: for the line and column of a word, so that an error
// can point there, and for "hints", which are comments of the form "# slipway: NAME VALUE".
// InstructionSource is declared in dockerfile/dockerfile.hpp.

#include "base/text.hpp"
#include "dockerfile/dockerfile.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {

SourceLocation InstructionSource::place_of(std::string_view word) const {
  if (word.empty()) return place;

  // A long word may be continued over several lines, so only its start is searched for.
  // A shorter prefix is more likely to fit on one line, but also to match at the wrong place.
  constexpr size_t kSearchedPrefixSize = 40;
  const std::string_view prefix = word.substr(0, kSearchedPrefixSize);

  for (size_t offset = 0; offset <= continuation_lines.size(); ++offset) {
    const std::string& line = offset == 0 ? place.text : continuation_lines[offset - 1];
    const bool is_comment = offset > 0 && skip_blanks(line).starts_with('#');
    if (is_comment) continue;

    const size_t position = line.find(prefix);
    if (position == std::string::npos) continue;

    // place_at() truncates a very long line, and a column must lie within the stored text.
    SourceLocation word_place = place_at(place.file, place.line + static_cast<int>(offset), line);
    if (position < word_place.text.size()) word_place.column = static_cast<int>(position) + 1;
    return word_place;
  }
  return place;
}

std::vector<std::string> InstructionSource::hints(std::string_view name) const {
  const std::string prefix = "slipway: " + std::string(name) + " ";
  std::vector<std::string> values;
  for (const Comment& comment : comments) {
    std::string_view value = comment.text;
    if (consume_prefix(value, prefix)) values.emplace_back(trim(value));
  }
  return values;
}

}  // namespace slipway::dockerfile
