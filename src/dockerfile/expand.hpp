#pragma once

// Quotes, escapes and variables in the words of an instruction.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dockerfile/limits.hpp"

namespace slipway::dockerfile {

// Guarded is a use that provides for an unset variable, as ${NAME:-default} does.
enum class Use { Plain, Guarded };

class Variables {
 public:
  virtual ~Variables() = default;
  // Null if unset.
  virtual const std::string* find(const std::string& name, Use use) = 0;
};

// What ${NAME:?message} throws. Every other error of an expansion is in the text itself, or a limit.
class MissingValue : public Error {
 public:
  explicit MissingValue(Error error) : Error(std::move(error)) {}
};

class Expander {
 public:
  Expander(Variables& variables, char escape, Budget& budget)
      : variables_(variables), escape_(escape), budget_(budget) {}

  std::string word(std::string_view text) const;
  // Split at the blanks that no quote or escape protects, those in variables included.
  std::vector<std::string> words(std::string_view text) const;
  // The content of a heredoc: quotes are ordinary characters, and the escape is always a backslash.
  std::string document(std::string_view text) const;

 private:
  Variables& variables_;
  char escape_;
  Budget& budget_;
};

}  // namespace slipway::dockerfile
