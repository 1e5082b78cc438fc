#pragma once

// The layer below typed instructions: a keyword, flags, arguments and heredocs, whatever they mean.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dockerfile/dockerfile.hpp"

namespace slipway::dockerfile {

struct Statement {
  Written written;
  std::vector<std::string> flags;  // "--name=value", less quotes and escapes
  std::string rest;                // what follows the flags
  std::vector<std::string> args;   // `rest`, split as the keyword has it; empty for ENV, LABEL and ONBUILD
  bool json = false;               // `args` came from a JSON array
  std::vector<Pair> pairs;         // of ENV and LABEL
  std::unique_ptr<Statement> trigger;  // of ONBUILD
  std::vector<Heredoc> heredocs;

  // An input error at the place of `word`.
  Error error(std::string cause, std::string_view word = {}) const;
};

// The keywords, in upper case.
const std::vector<std::string>& keywords();

// Splits the text of an instruction. One with an unknown keyword gets no arguments.
Statement split_statement(Written written, char escape);

// What a statement says. `statement` has a known keyword: FROM for the first, any other for the second.
From to_from(const Statement& statement);
Action to_action(const Statement& statement);

}  // namespace slipway::dockerfile
