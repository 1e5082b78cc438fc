#pragma once

// Expands the variables in the arguments of a Dockerfile instruction, and removes quotes and escapes.
// The syntax is a subset of the shell's. docs/dockerfile.md lists the supported forms of ${...}.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dockerfile/limits.hpp"

namespace slipway::dockerfile {

// How the text refers to a variable. A VariableLookup may warn of an unset variable in a plain use.
enum class VariableUse {
  Plain,    // such as $NAME or ${NAME%suffix}
  Guarded,  // such as ${NAME:-default}, which says what to do if the variable is unset
};

// Supplies the values of variables to an Expander.
class VariableLookup {
 public:
  virtual ~VariableLookup() = default;
  // Returns null if the variable is unset.
  virtual const std::string* find(const std::string& name, VariableUse use) = 0;
};

// Thrown by ${NAME:?message}. This is the only expansion error that giving a variable a value can fix.
// All other errors are syntax errors or exceeded limits.
class MissingValue : public Error {
 public:
  explicit MissingValue(Error error) : Error(std::move(error)) {}
};

// Every function throws an input error if the text is malformed or exceeds a limit.
// The error has no source location, because only the caller knows where the text comes from.
class Expander {
 public:
  // `escape` is the Dockerfile's escape character. `budget` limits the total bytes that expansions may use.
  // `variables` and `budget` must outlive the expander.
  Expander(VariableLookup& variables, char escape, PlanSizeBudget& budget)
      : variables_(variables), escape_(escape), budget_(budget) {}

  // Expands `text` to a single string.
  std::string expand_word(std::string_view text) const;
  // Expands `text`, and splits the result at each blank that is neither quoted nor escaped.
  // As in a shell, a blank in the value of an unquoted variable splits too.
  std::vector<std::string> expand_words(std::string_view text) const;
  // Expands the content of a heredoc. Quotes are ordinary characters, and the escape is always a backslash.
  std::string expand_heredoc(std::string_view text) const;

 private:
  VariableLookup& variables_;
  char escape_;
  PlanSizeBudget& budget_;
};

}  // namespace slipway::dockerfile
