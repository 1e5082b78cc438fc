#pragma once

// Fits the outputs of an earlier compile to the random names (random_names.hpp) of the present compile.
//
// An output can hold a random directory's name through __FILE__, debug information or a dependency list.
// Where the name is plain to see, the name is replaced. Where the name is cut into pieces or may be encoded,
// the output cannot be used. GPU code is the exception: its assertion messages and line tables keep the
// earlier directory's name, which no program opens.

#include <string>
#include <string_view>
#include <vector>

#include "compiles/random_names.hpp"

namespace slipway::compiles {

class Renaming {
 public:
  Renaming(const std::vector<RandomName>& earlier, const std::vector<RandomName>& present);

  bool changes_directory() const { return changes_directory_; }

  std::string apply_to_text(std::string_view text) const { return replace_each(text, replacements_); }
  // Returns false if the output at `path` cannot be made to fit. `content` is then of no use.
  bool apply_to_output(std::string_view path, std::string& content) const;

 private:
  bool apply_to_object(std::string& content) const;
  bool has_trace_of_earlier_name(std::string_view content) const;

  std::vector<Replacement> replacements_;
  std::vector<std::string> traces_;  // short pieces of the earlier names that the present names lack
  bool changes_directory_ = false;
  bool changes_unit_id_ = false;
};

}  // namespace slipway::compiles
