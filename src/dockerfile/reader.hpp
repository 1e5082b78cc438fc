#pragma once

// The lowest layer of the Dockerfile parser: finds where each instruction starts and ends. The result is a
// "statement": an instruction that is split into keyword, flags and arguments, but not yet validated.

#include <optional>
#include <string_view>
#include <vector>

#include "dockerfile/statement.hpp"

namespace slipway::dockerfile {

// Reads UTF-8 text one statement at a time. Joins continued lines, and collects comments and heredocs.
class StatementReader {
 public:
  // Takes the file name from `file`, and stores the parser directives and any warnings there.
  // Both arguments must outlive the reader.
  StatementReader(std::string_view text, Dockerfile& file);

  // Returns nullopt at the end of the text. Throws an input error if the text has no statement at all.
  std::optional<Statement> next();

 private:
  std::string_view next_line();
  // If `line` is a comment, saves the comment for the current statement and returns true.
  bool collect_comment(std::string_view line);
  // Reads the continuation lines of the instruction that starts with `first_line`.
  InstructionSource join_lines(std::string_view first_line);
  void read_heredocs(Statement& statement);
  // `opener` is the word, such as <<EOF, that an error points at.
  void read_heredoc_content(const Statement& statement, std::string_view opener, Heredoc& heredoc);
  Error no_instruction_error() const;

  std::string_view unread_;
  Dockerfile& file_;
  int line_number_ = 0;  // the number of the line that was read last
  size_t statement_count_ = 0;
  std::vector<Comment> comments_;  // the comments since the previous statement
};

}  // namespace slipway::dockerfile
