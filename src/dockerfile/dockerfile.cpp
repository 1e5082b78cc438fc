// Parses a whole Dockerfile, or one ONBUILD trigger, into a syntax tree. Takes "statements", which are
// instructions split into keyword, flags and arguments, and groups them into stages. For a line that is not
// an instruction, the error names the likely cause.

#include "dockerfile/dockerfile.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "dockerfile/limits.hpp"
#include "dockerfile/lines.hpp"
#include "dockerfile/reader.hpp"

namespace slipway::dockerfile {
namespace {

// Detects text that was copied from a viewer that shows line numbers.
// Such a line starts like "12", "12." or "12 |", and continues with nothing, a comment or an instruction.
bool starts_with_line_number(std::string_view line) {
  line = skip_blanks(line);
  if (take_while(line, kDigits).empty()) return false;

  line = skip_blanks(line);
  take_while(line, ".:)|");
  line = skip_blanks(line);
  if (line.empty() || line.starts_with('#')) return true;
  return is_keyword(upper(take_until(line, " \t")));
}

// Detects text that was copied from a web page, where a no-break space may follow the keyword.
// Only ASCII blanks end a keyword, so `first_word` then includes the space and the next word.
bool has_unicode_space_after_keyword(std::string_view first_word) {
  return std::ranges::any_of(keywords(), [&](const std::string& keyword) {
    return first_word.starts_with(keyword) && blank_length(first_word.substr(keyword.size())) > 1;
  });
}

// The first line of a statement, quoted for a message.
std::string quoted_line(const Statement& statement) { return quote(trim(statement.written.place.text)); }

// Text above the first FROM is probably a title that lacks its "#".
// `suggestion` is empty unless the first word resembles a keyword.
Error title_line_error(const Statement& statement, const std::string& suggestion) {
  const std::string cause = quoted_line(statement) + " is not an instruction: ";
  const std::string remedy = R"(if the line is a title, remove it, or make it a comment with "#")";
  if (suggestion.empty()) {
    return statement.error(cause + "it seems to be a title line above the first FROM").remedy(remedy);
  }
  return statement.error(cause + "it is misspelt, or a title line").remedy(suggestion + " " + remedy);
}

// Text inside a stage is probably a misspelt keyword, or follows a line that lacks its backslash.
Error unknown_instruction_error(const Statement& statement, const std::string& suggestion) {
  const InstructionSource& written = statement.written;
  const std::string_view first_word = skip_blanks(written.text).substr(0, written.keyword.size());
  Error error = statement.error("unknown instruction " + quote(first_word), first_word);
  if (!suggestion.empty()) return std::move(error).remedy(suggestion);
  return std::move(error).remedy("if this line continues the line above, end that line with a backslash");
}

enum class Position { AboveFirstFrom, InStage };

// Throws an input error, with the most likely cause, if the statement does not start with a keyword.
void require_keyword(const Statement& statement, Position position) {
  const InstructionSource& written = statement.written;
  if (is_keyword(written.keyword)) return;

  if (starts_with_line_number(written.place.text)) {
    throw statement
        .error(quoted_line(statement) +
               " is not an instruction: the text seems to have been pasted with its line numbers")
        .remedy("remove the line numbers, or copy the raw file");
  }
  if (has_unicode_space_after_keyword(written.keyword)) {
    throw statement
        .error(quoted_line(statement) + " has a no-break or other Unicode space after its first word")
        .remedy("replace that character with an ordinary space");
  }

  const std::string suggestion = suggest(written.keyword, keywords(), "");
  if (position == Position::AboveFirstFrom) throw title_line_error(statement, suggestion);
  throw unknown_instruction_error(statement, suggestion);
}

// An invalid ONBUILD trigger fails only the later build that runs the trigger, so here it is just a warning.
void warn_if_invalid_trigger(const Instruction& instruction, Dockerfile& file) {
  const auto* onbuild = std::get_if<Onbuild>(&instruction.action);
  if (onbuild == nullptr) return;
  try {
    parse_trigger(onbuild->trigger, instruction.written.place);
  } catch (const Error& error) {
    file.warnings.push_back({.message = error.what(),
                             .place = error.place(),
                             .remedy = error.remedy(),
                             .rule = "InvalidOnbuildTrigger"});
  }
}

void start_stage(Statement statement, Dockerfile& file) {
  if (file.stages.size() == kMaxStages) {
    throw limit_error("the file", kMaxStages, "stages", "split the file into several Dockerfiles")
        .at(statement.written.place);
  }
  From from = parse_from(statement);
  file.stages.push_back({.written = std::move(statement.written), .from = std::move(from)});
}

// Appends any instruction but FROM to the current stage, or to the global arguments if no stage has started.
void append_instruction(Statement statement, Dockerfile& file) {
  const bool is_global = file.stages.empty();
  if (is_global && statement.written.keyword != "ARG") {
    throw statement.error(quoted_line(statement) + " is above the first FROM, where only ARG is allowed")
        .remedy(R"(move the line below a FROM; if it is a title line, make it a comment with "#")");
  }

  Action action = parse_action(statement);
  std::vector<Instruction>& instructions = is_global ? file.global_args : file.stages.back().instructions;
  instructions.push_back({.written = std::move(statement.written), .action = std::move(action)});
  warn_if_invalid_trigger(instructions.back(), file);
}

}  // namespace

Dockerfile parse(std::string_view bytes, const std::string& file_name) {
  require_small_file(bytes, file_name);
  Dockerfile file{.file_name = file_name, .bytes = std::string(bytes)};
  const std::string text = decode_text(bytes, file_name);

  StatementReader reader(text, file);
  while (std::optional<Statement> statement = reader.next()) {
    require_keyword(*statement, file.stages.empty() ? Position::AboveFirstFrom : Position::InStage);
    if (statement->written.keyword == "FROM") {
      start_stage(std::move(*statement), file);
    } else {
      append_instruction(std::move(*statement), file);
    }
  }

  // The reader refuses a file without any statement, so a file without a stage has at least one ARG.
  if (file.stages.empty()) {
    throw Error(Fault::Input, "the file has no FROM, and so no stage to build")
        .at(file.global_args.back().written.place)
        .remedy("add FROM IMAGE below the ARG instructions");
  }
  return file;
}

Instruction parse_trigger(std::string_view trigger, const SourceLocation& place) {
  try {
    Dockerfile unused_file;  // receives the reader's directives and warnings
    const std::string text = decode_text(trigger, place.file);
    StatementReader reader(text, unused_file);
    const Statement statement = reader.next().value();
    require_keyword(statement, Position::InStage);

    const std::string& keyword = statement.written.keyword;
    if (keyword == "FROM" || keyword == "ONBUILD" || reader.next().has_value()) {
      throw Error(Fault::Input, "a trigger must be one instruction, and neither FROM nor ONBUILD");
    }

    InstructionSource written{
        .keyword = keyword, .text = statement.written.text, .place = place, .last_line = place.line};
    return {.written = std::move(written), .action = parse_action(statement)};
  } catch (Error& error) {
    error.prefix("in the ONBUILD trigger " + quote(trigger));
    throw std::move(error).at(place);
  }
}

}  // namespace slipway::dockerfile
