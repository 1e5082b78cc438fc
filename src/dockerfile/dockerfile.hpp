#pragma once

// The syntax tree of a Dockerfile, and the entry point of the parser.
//
// Parsing has three layers:
//   1. reader.hpp joins continued lines, and collects comments and heredocs.
//   2. statement.hpp splits each instruction into a keyword, flags and arguments.
//   3. instructions.cpp validates each statement, and converts the statement to a typed instruction.
//
// The parser expands no variable and resolves no name. The planner in src/plan does both.

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "dockerfile/instructions.hpp"
#include "dockerfile/limits.hpp"

namespace slipway::dockerfile {

struct Comment {
  int line = 0;
  std::string text;  // the text after the "#", trimmed
};

// The source text and the location of one instruction.
struct InstructionSource {
  std::string keyword;   // in upper case
  std::string text;      // all lines joined, without comments and heredocs
  SourceLocation place;  // the first line
  int last_line = 0;     // the last line, which may be the end of a heredoc

  // The lines after the first, unchanged. Heredocs are not included.
  std::vector<std::string> continuation_lines;
  // The comments between the previous instruction and this instruction, and between the continued lines.
  std::vector<Comment> comments;

  // The line and column where `word` first occurs. Returns `place` if `word` is empty or does not occur.
  SourceLocation place_of(std::string_view word) const;
  // A hint is a comment of the form "# slipway: NAME VALUE". Returns the VALUE of each hint named `name`.
  std::vector<std::string> hints(std::string_view name) const;
};

struct Instruction {
  InstructionSource written;
  Action action;
};

struct Stage {
  InstructionSource written;  // the FROM instruction
  From from;
  std::vector<Instruction> instructions;
};

// The options of the parser directive "# check=...".
struct CheckDirective {
  std::vector<std::string> skipped_rules;  // names of lint rules, or "all"
  bool warnings_are_errors = false;
};

struct Dockerfile {
  std::string file_name;

  // The parser directives.
  char escape = '\\';
  std::string syntax;
  CheckDirective check_directive;

  std::vector<Instruction> global_args;  // the ARG instructions above the first FROM
  std::vector<Stage> stages;             // never empty
  std::vector<Warning> warnings;
  std::string bytes;  // the parser's input, unchanged
};

// Parses a Dockerfile in UTF-8, UTF-16 or UTF-32, with any line endings.
// Throws an input error, with a source location, for an invalid file.
Dockerfile parse(std::string_view bytes, const std::string& file_name);

// Parses one ONBUILD trigger from an image's config.
// A trigger has no location of its own, so the instruction and any error get `place`.
Instruction parse_trigger(std::string_view trigger, const SourceLocation& place);

}  // namespace slipway::dockerfile
