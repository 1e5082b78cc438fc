#include "dockerfile/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "dockerfile/directives.hpp"
#include "dockerfile/heredoc.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

// Removes a last escape character and the blanks after it. One that is itself escaped continues nothing.
bool strip_continuation(std::string_view& line, char escape) {
  const size_t last = line.find_last_not_of(" \t");
  if (last == std::string_view::npos || line[last] != escape || (last > 0 && line[last - 1] == escape))
    return false;
  line = line.substr(0, last);
  return true;
}

}  // namespace

Reader::Reader(std::string_view text, Dockerfile& file) : text_(text), file_(file) {
  read_directives(text, file);
}

std::string_view Reader::next_line() {
  ++line_;
  return take_line(text_);
}

bool Reader::take_comment(std::string_view line) {
  line = skip_blanks(line);
  if (!consume_prefix(line, "#")) return false;
  comments_.push_back({line_, std::string(trim(line))});
  return true;
}

Written Reader::join_lines(std::string_view first) {
  Written written{.place = place_at(file_.file_name, line_, first)};
  first = skip_blanks(first);
  bool continues = strip_continuation(first, file_.escape);
  written.text = first;
  bool has_gap = false;
  bool warned = false;
  while (continues && !text_.empty()) {
    std::string_view line = next_line();
    written.continuation.emplace_back(line);
    if (take_comment(line)) continue;
    if (skip_blanks(line).empty()) {
      has_gap = true;
      continue;
    }
    if (has_gap && !std::exchange(warned, true)) {
      file_.warnings.push_back(
          {fmt::format("this instruction continues past an empty line, to line {}", line_), written.place,
           "remove the empty line, or the escape character before it", "NoEmptyContinuation"});
    }
    continues = strip_continuation(line, file_.escape);
    written.text += line;
  }
  return written;
}

void Reader::read_content(const Statement& statement, std::string_view opener, Heredoc& heredoc) {
  heredoc.line = line_ + 1;
  std::string remedy = "end it with a line that holds only " + quote(heredoc.name);
  for (bool seen_near = false; !text_.empty();) {
    const std::string_view line = next_line();
    const size_t tabs = heredoc.strip_tabs ? std::min(line.size(), line.find_first_not_of('\t')) : 0;
    if (line.substr(tabs) == heredoc.name) return;
    if (trim(line) == heredoc.name && !std::exchange(seen_near, true)) {
      remedy = fmt::format("remove the blanks around {} on line {}", quote(heredoc.name), line_);
    }
    heredoc.content.append(line) += '\n';
  }
  throw statement.error("the heredoc " + quote(heredoc.name) + " never ends", opener).remedy(remedy);
}

void Reader::read_heredocs(Statement& statement) {
  const Statement& inner = statement.trigger ? *statement.trigger : statement;
  const std::string& keyword = inner.written.keyword;
  if (inner.json || (keyword != "RUN" && keyword != "COPY" && keyword != "ADD")) return;
  for (const std::string_view word : shell_words(inner.rest)) {
    if (std::optional<Heredoc> heredoc = heredoc_opened_by(word)) {
      read_content(statement, word, *heredoc);
      statement.heredocs.push_back(std::move(*heredoc));
    }
  }
}

std::optional<Statement> Reader::next() {
  while (!text_.empty()) {
    const std::string_view line = next_line();
    if (take_comment(line) || skip_blanks(line).empty()) continue;
    Written written = join_lines(line);
    if (skip_blanks(written.text).empty()) continue;
    if (++count_ > kMostInstructions) {
      throw over_limit("the file", kMostInstructions, "instructions", "put runs of commands in scripts")
          .at(written.place);
    }
    Statement statement = split_statement(std::move(written), file_.escape);
    read_heredocs(statement);
    statement.written.last_line = line_;
    statement.written.comments = std::exchange(comments_, {});
    return statement;
  }
  if (count_ == 0) {
    throw Error(Fault::Input,
                comments_.empty() ? "the file is empty" : "the file has only comments, and no instruction")
        .at({.file = file_.file_name})
        .remedy("a Dockerfile starts with FROM IMAGE");
  }
  return std::nullopt;
}

}  // namespace slipway::dockerfile
