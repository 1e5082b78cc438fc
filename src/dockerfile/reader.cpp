// Reads the text of a Dockerfile one instruction at a time, with the instruction's comments and heredocs.
// The result is a "statement": an instruction that is split into its parts, but not yet validated.
//
// An instruction continues on the next line if its line ends with the escape character, normally a backslash.
// Comment lines and empty lines inside a continued instruction are skipped, and do not end the instruction.
// The contents of the heredocs follow the instruction's last line, in the order of the "<<NAME" words.

#include "dockerfile/reader.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "base/text.hpp"
#include "dockerfile/directives.hpp"
#include "dockerfile/heredoc.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

// If `line` continues on the next line, removes the final escape character and any blanks after it,
// and returns true. A doubled escape character does not continue the line.
bool strip_continuation(std::string_view& line, char escape) {
  const size_t last = line.find_last_not_of(" \t");
  if (last == std::string_view::npos || line[last] != escape) return false;
  if (last > 0 && line[last - 1] == escape) return false;
  line = line.substr(0, last);
  return true;
}

// An instruction that continues past an empty line usually has a stray backslash.
Warning empty_continuation_warning(const SourceLocation& instruction, int next_line_number) {
  return {
      .message = fmt::format("this instruction continues past an empty line, to line {}", next_line_number),
      .place = instruction,
      .remedy = "remove the empty line, or the escape character before it",
      .rule = "NoEmptyContinuation"};
}

bool ends_heredoc(std::string_view line, const Heredoc& heredoc) {
  if (heredoc.strip_tabs) take_while(line, "\t");
  return line == heredoc.name;
}

bool may_have_heredocs(const Statement& statement) {
  const std::string& keyword = statement.written.keyword;
  return !statement.is_json && (keyword == "RUN" || keyword == "COPY" || keyword == "ADD");
}

}  // namespace

StatementReader::StatementReader(std::string_view text, Dockerfile& file) : unread_(text), file_(file) {
  read_directives(text, file);
}

std::optional<Statement> StatementReader::next() {
  while (!unread_.empty()) {
    const std::string_view line = next_line();
    if (collect_comment(line) || skip_blanks(line).empty()) continue;

    InstructionSource written = join_lines(line);
    if (skip_blanks(written.text).empty()) continue;  // the lines held only escape characters

    ++statement_count_;
    if (statement_count_ > kMaxInstructions) {
      throw limit_error("the file", kMaxInstructions, "instructions",
                        "move sequences of commands into scripts")
          .at(written.place);
    }

    Statement statement = split_statement(std::move(written), file_.escape);
    read_heredocs(statement);
    statement.written.last_line = line_number_;
    statement.written.comments = std::move(comments_);
    comments_.clear();
    return statement;
  }

  if (statement_count_ == 0) throw no_instruction_error();
  return std::nullopt;
}

std::string_view StatementReader::next_line() {
  ++line_number_;
  return take_line(unread_);
}

bool StatementReader::collect_comment(std::string_view line) {
  line = skip_blanks(line);
  if (!consume_prefix(line, "#")) return false;
  comments_.push_back({.line = line_number_, .text = std::string(trim(line))});
  return true;
}

InstructionSource StatementReader::join_lines(std::string_view first_line) {
  InstructionSource written{.place = place_at(file_.file_name, line_number_, first_line)};
  first_line = skip_blanks(first_line);
  bool continues = strip_continuation(first_line, file_.escape);
  written.text = first_line;

  bool passed_empty_line = false;
  bool has_warned = false;
  while (continues && !unread_.empty()) {
    std::string_view line = next_line();
    written.continuation_lines.emplace_back(line);
    if (collect_comment(line)) continue;
    if (skip_blanks(line).empty()) {
      passed_empty_line = true;
      continue;
    }

    if (passed_empty_line && !has_warned) {
      file_.warnings.push_back(empty_continuation_warning(written.place, line_number_));
      has_warned = true;
    }
    continues = strip_continuation(line, file_.escape);
    written.text += line;
  }
  return written;
}

void StatementReader::read_heredocs(Statement& statement) {
  // In "ONBUILD RUN <<EOF", the trigger opens the heredoc, but the ONBUILD statement stores the content.
  const Statement& opening_statement = statement.trigger ? *statement.trigger : statement;
  if (!may_have_heredocs(opening_statement)) return;

  for (const std::string_view word : shell_words(opening_statement.argument_text)) {
    std::optional<Heredoc> heredoc = heredoc_opened_by(word);
    if (!heredoc) continue;
    read_heredoc_content(statement, word, *heredoc);
    statement.heredocs.push_back(std::move(*heredoc));
  }
}

void StatementReader::read_heredoc_content(const Statement& statement, std::string_view opener,
                                           Heredoc& heredoc) {
  heredoc.line = line_number_ + 1;

  // The first line that would end the heredoc if the line had no blanks around the name.
  std::optional<int> padded_terminator_line;
  while (!unread_.empty()) {
    const std::string_view line = next_line();
    if (ends_heredoc(line, heredoc)) return;
    if (!padded_terminator_line && trim(line) == heredoc.name) padded_terminator_line = line_number_;
    heredoc.content += line;
    heredoc.content += '\n';
  }

  const std::string name = quote(heredoc.name);
  std::string remedy = "end the heredoc with a line that holds only " + name;
  if (padded_terminator_line) {
    remedy = fmt::format("remove the blanks around {} on line {}", name, *padded_terminator_line);
  }
  throw statement.error("the heredoc " + name + " never ends", opener).remedy(remedy);
}

Error StatementReader::no_instruction_error() const {
  const char* cause =
      comments_.empty() ? "the file is empty" : "the file has only comments, and no instruction";
  return Error(Fault::Input, cause)
      .at({.file = file_.file_name})
      .remedy("a Dockerfile starts with FROM IMAGE");
}

}  // namespace slipway::dockerfile
