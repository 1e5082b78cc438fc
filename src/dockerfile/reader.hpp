#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "dockerfile/statement.hpp"

namespace slipway::dockerfile {

// Cuts decoded text into statements: joins continued lines, and collects comments and heredocs.
class Reader {
 public:
  // `file` has its name, and gets the directives, the warnings and the last comments. Both outlive the
  // reader.
  Reader(std::string_view text, Dockerfile& file);

  // Unset at the end. Text with no statement at all is an input error.
  std::optional<Statement> next();

 private:
  std::string_view next_line();
  bool take_comment(std::string_view line);
  Written join_lines(std::string_view first);
  void read_heredocs(Statement& statement);
  void read_content(const Statement& statement, std::string_view opener, Heredoc& heredoc);

  std::string_view text_;
  Dockerfile& file_;
  int line_ = 0;
  size_t count_ = 0;
  std::vector<Comment> comments_;
};

}  // namespace slipway::dockerfile
