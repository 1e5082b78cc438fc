#pragma once

// Splits Python source into statements, without parsing them.

#include <string_view>
#include <vector>

namespace slipway::audit {

struct PythonStatement {
  // Points into the source, and may span lines. The head of a compound statement, such as `if x`, has no
  // colon.
  std::string_view text;
  // The body of a compound statement follows its head, and has a larger indent. That holds for `if x: y` too.
  size_t indent = 0;

  // The identifier or keyword with which the statement starts. May be empty.
  std::string_view first_word() const;
};

// Accepts any text.
std::vector<PythonStatement> split_python_statements(std::string_view source);

bool is_python_identifier(std::string_view text);

}  // namespace slipway::audit
