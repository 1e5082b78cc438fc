// Splits a rendered Dockerfile at the lines that the Dockerfile parser reports, and renames the sources in
// FROM, in --from, in --mount and in the hint "context".

#include "stack/render/stage_text.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "dockerfile/dockerfile.hpp"

namespace slipway::stack {
namespace {

constexpr std::string_view kContextHint = "# slipway: context ";

std::string renamed_comment(const std::string& line, const Renamer& rename) {
  std::string_view hint = line;
  if (!consume_prefix(hint, kContextHint)) return line;
  const auto [name, source] = cut(hint, '=');
  return std::string(kContextHint) + rename(name) + "=" + source.value_or("");
}

// The flags stand between the instruction's keyword and its first argument.
std::string with_renamed_sources(const std::string& instruction, const Renamer& rename) {
  static const RE2 kKeyword(R"((\s*\w+))");
  static const RE2 kFlag(R"(((?:\s|\\\n|#.*\n)+)(--\S+))");
  static const RE2 kSourceFlag(R"((--from="?|--mount=(?:.*,)?"?from=)([^,"\\]+)(.*))");

  re2::StringPiece rest = instruction;
  std::string text;
  RE2::Consume(&rest, kKeyword, &text);

  std::string blanks;
  std::string flag;
  while (RE2::Consume(&rest, kFlag, &blanks, &flag)) {
    std::string before;
    std::string source;
    std::string after;
    if (RE2::FullMatch(flag, kSourceFlag, &before, &source, &after)) flag = before + rename(source) + after;
    text += blanks + flag;
  }
  return text + std::string(rest);
}

size_t count_heading_lines(const Strings& lines) {
  const auto is_heading = [](const std::string& line) {
    return line.starts_with('#') && !line.starts_with(kContextHint);
  };
  return std::ranges::find_if_not(lines, is_heading) - lines.begin();
}

}  // namespace

Rendered StageText::renamed(const std::string& new_name, const Renamer& rename) const {
  Rendered stage;
  int line_count = 0;
  for (const InstructionText& instruction : instructions) {
    std::string text;
    for (const std::string& line : instruction.comments) text += renamed_comment(line, rename) + "\n";
    stage.origins[line_count + static_cast<int>(instruction.comments.size()) + 1] = instruction.origin;

    const bool is_from = &instruction == &instructions.front();
    text += is_from ? "FROM " + rename(base) + " AS " + new_name + "\n"
                    : with_renamed_sources(instruction.text, rename);
    line_count += static_cast<int>(std::ranges::count(text, '\n'));
    stage.dockerfile += text;
  }
  return stage;
}

std::string StageText::renamed_body(const std::string& new_name, const Renamer& rename) const {
  StageText body = *this;
  body.instructions.front().comments.clear();
  return body.renamed(new_name, rename).dockerfile;
}

std::string heading_of(const Rendered& rendered) {
  Strings lines = split(rendered.dockerfile, '\n');
  lines.resize(count_heading_lines(lines));
  return join(lines, "\n") + "\n";
}

std::vector<StageText> split_into_stages(const Rendered& rendered) {
  const Strings lines = split(rendered.dockerfile, '\n');
  auto next_line = lines.begin() + static_cast<std::ptrdiff_t>(count_heading_lines(lines));
  const auto take = [&](const dockerfile::InstructionSource& written) {
    const auto first_line = lines.begin() + written.place.line - 1;
    InstructionText instruction{.comments = {next_line, first_line}};
    next_line = lines.begin() + written.last_line;
    instruction.text = join({first_line, next_line}, "\n") + "\n";
    instruction.origin = std::prev(rendered.origins.upper_bound(written.place.line))->second;
    return instruction;
  };

  std::vector<StageText> stages;
  for (const dockerfile::Stage& stage : dockerfile::parse(rendered.dockerfile, "").stages) {
    StageText text{.name = stage.from.name, .base = stage.from.base, .instructions = {take(stage.written)}};
    for (const dockerfile::Instruction& instruction : stage.instructions)
      text.instructions.push_back(take(instruction.written));
    stages.push_back(std::move(text));
  }
  return stages;
}

}  // namespace slipway::stack
