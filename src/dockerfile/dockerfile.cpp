#include "dockerfile/dockerfile.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "dockerfile/limits.hpp"
#include "dockerfile/lines.hpp"
#include "dockerfile/reader.hpp"

namespace slipway::dockerfile {
namespace {

bool is_keyword(std::string_view word) { return std::ranges::count(keywords(), upper(word)) != 0; }

// Whether `line` is a number, such as "12", "12." or "12 |", before nothing, a comment or an instruction.
bool is_numbered(std::string_view line) {
  line = skip_blanks(line);
  const size_t digits = std::min(line.size(), line.find_first_not_of("0123456789"));
  if (digits == 0) return false;
  line = skip_blanks(line.substr(digits));
  line = skip_blanks(line.substr(std::min(line.size(), line.find_first_not_of(".:)|"))));
  return line.empty() || line.starts_with('#') || is_keyword(line.substr(0, line.find_first_of(" \t")));
}

// A keyword that a space from outside ASCII follows, as text copied from a web page has them.
bool has_foreign_blank(std::string_view word) {
  return std::ranges::any_of(keywords(), [&](const std::string& keyword) {
    return word.starts_with(keyword) && blank_length(word.substr(keyword.size())) > 1;
  });
}

enum class Position { AboveStages, InStage };

void require_keyword(const Statement& statement, Position position) {
  const Written& written = statement.written;
  if (is_keyword(written.keyword)) return;
  const std::string line = quote(trim(written.place.text));
  if (is_numbered(written.place.text)) {
    throw statement
        .error(line + " is not an instruction: the text seems to have been pasted with its line numbers")
        .remedy("remove the line numbers, or copy the raw file");
  }
  if (has_foreign_blank(written.keyword)) {
    throw statement.error(line + " has a no-break or other Unicode space after its first word")
        .remedy("replace it with an ordinary space");
  }
  const std::string near = suggest(written.keyword, keywords(), "");
  if (position == Position::AboveStages) {
    const std::string remedy = R"(if it is a title, remove it, or make it a comment with "#")";
    throw statement
        .error(line + " is not an instruction: " +
               (near.empty() ? "it seems to be a title line above the first FROM"
                             : "it is misspelt, or a title line"))
        .remedy(near.empty() ? remedy : near + " " + remedy);
  }
  const std::string_view word = skip_blanks(written.text).substr(0, written.keyword.size());
  throw statement.error("unknown instruction " + quote(word), word)
      .remedy(near.empty() ? "if it continues the line above, end that line with a backslash" : near);
}

// A faulty trigger stops only the build that runs it.
void check_trigger(const Instruction& instruction, Dockerfile& file) {
  const auto* onbuild = std::get_if<Onbuild>(&instruction.action);
  if (onbuild == nullptr) return;
  try {
    parse_trigger(onbuild->trigger, instruction.written.place);
  } catch (const Error& error) {
    file.warnings.push_back({error.what(), error.place(), error.remedy(), "InvalidOnbuildTrigger"});
  }
}

void add(Statement statement, Dockerfile& file) {
  require_keyword(statement, file.stages.empty() ? Position::AboveStages : Position::InStage);
  const std::string keyword = statement.written.keyword;
  if (keyword == "FROM") {
    if (file.stages.size() == kMostStages) {
      throw over_limit("the file", kMostStages, "stages", "split it into several Dockerfiles")
          .at(statement.written.place);
    }
    From from = to_from(statement);
    file.stages.push_back({std::move(statement.written), std::move(from), {}});
    return;
  }
  if (file.stages.empty() && keyword != "ARG") {
    throw statement
        .error(quote(trim(statement.written.place.text)) + " stands above the first FROM, where only ARG may")
        .remedy(R"(move it below a FROM; if it is a title line, make it a comment with "#")");
  }
  Action action = to_action(statement);
  auto& list = file.stages.empty() ? file.global_args : file.stages.back().instructions;
  list.push_back({std::move(statement.written), std::move(action)});
  check_trigger(list.back(), file);
}

}  // namespace

Place Written::place_of(std::string_view word) const {
  // A long word is sought by its start, since it may run over several lines.
  word = word.substr(0, 40);
  for (size_t i = 0; !word.empty() && i <= continuation.size(); ++i) {
    const std::string& line = i == 0 ? place.text : continuation[i - 1];
    const size_t indent = line.size() - skip_blanks(line).size();
    if (i > 0 && line.find('#', indent) == indent) continue;
    const size_t at = line.find(word);
    if (at == std::string::npos) continue;
    Place found = place_at(place.file, place.line + static_cast<int>(i), line);
    if (at < found.text.size()) found.column = static_cast<int>(at) + 1;
    return found;
  }
  return place;
}

Dockerfile parse(std::string_view bytes, const std::string& file_name) {
  Dockerfile file{.file_name = file_name, .bytes = std::string(bytes)};
  require_small_file(bytes, file_name);
  const std::string text = decode_text(bytes, file_name);
  Reader reader(text, file);
  while (std::optional<Statement> statement = reader.next()) add(std::move(*statement), file);
  if (file.stages.empty()) {
    throw Error(Fault::Input, "the file has no FROM, and so no stage to build")
        .at(file.global_args.back().written.place)
        .remedy("add FROM IMAGE below the ARG instructions");
  }
  return file;
}

Instruction parse_trigger(std::string_view trigger, const Place& place) {
  try {
    Dockerfile file;
    const std::string text = decode_text(trigger, place.file);
    Reader reader(text, file);
    Statement statement = reader.next().value();
    require_keyword(statement, Position::InStage);
    const std::string& keyword = statement.written.keyword;
    if (keyword == "FROM" || keyword == "ONBUILD" || reader.next()) {
      throw Error(Fault::Input, "it must be one instruction, and neither FROM nor ONBUILD");
    }
    Action action = to_action(statement);
    return {{keyword, statement.written.text, place, place.line}, std::move(action)};
  } catch (Error& error) {
    error.prefix("in the ONBUILD trigger " + quote(trigger));
    throw std::move(error).at(place);
  }
}

std::vector<std::string> Written::hints(std::string_view name) const {
  std::vector<std::string> values;
  for (const Comment& comment : comments) {
    std::string_view rest = comment.text;
    if (consume_prefix(rest, "slipway: ") && consume_prefix(rest, name) && consume_prefix(rest, " "))
      values.emplace_back(trim(rest));
  }
  return values;
}

}  // namespace slipway::dockerfile
