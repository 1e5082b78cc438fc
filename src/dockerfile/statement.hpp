#pragma once

// Splits a Dockerfile instruction into a "statement", and converts a statement to a typed instruction.
// A statement holds the keyword, flags and arguments, which are not yet validated. BuildKit's parser has the
// same intermediate form, so BuildKit's test data applies here.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dockerfile/dockerfile.hpp"

namespace slipway::dockerfile {

struct Statement {
  InstructionSource written;
  std::vector<std::string> flags;  // each "--name" or "--name=value", without quotes and escapes
  std::string argument_text;       // all text after the flags

  // `argument_text`, split by the rules of the keyword. Empty for ENV, LABEL and ONBUILD.
  std::vector<std::string> args;
  bool is_json = false;  // whether `args` are the items of a JSON array

  std::vector<KeyValue> pairs;         // only for ENV and LABEL
  std::unique_ptr<Statement> trigger;  // only for ONBUILD
  std::vector<Heredoc> heredocs;

  // An input error that points at `word`, or at the first line if `word` is empty.
  Error error(std::string cause, std::string_view word = {}) const;
};

// The keywords of all instructions, in upper case.
const std::vector<std::string>& keywords();
// `word` must be in upper case.
bool is_keyword(std::string_view word);

// Splits the text of an instruction. If the keyword is unknown, the statement gets no flags and no arguments.
Statement split_statement(InstructionSource written, char escape);

// These two functions validate a statement, and throw an input error if its flags or arguments are wrong.
// parse_from() takes a FROM statement. parse_action() takes a statement with any other known keyword.
From parse_from(const Statement& statement);
Action parse_action(const Statement& statement);

}  // namespace slipway::dockerfile
