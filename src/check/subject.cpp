#include "check/subject.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "check/pattern.hpp"

namespace slipway::check {
namespace {

const std::vector<dockerfile::Heredoc>& heredocs_of(const Line& line) {
  static const std::vector<dockerfile::Heredoc> none;
  if (const auto* run = line.as<dockerfile::Run>()) return run->heredocs;
  return line.as<dockerfile::Copy>() != nullptr ? line.as<dockerfile::Copy>()->heredocs : none;
}

std::vector<Command> commands_of(const dockerfile::Run& run, const plan::Run* planned) {
  std::map<std::string, std::string> variables;
  for (const std::string& entry : planned == nullptr ? std::vector<std::string>() : planned->env)
    variables.emplace(cut(entry, '=').before, cut(entry, '=').after.value_or(""));
  std::string script;
  for (const std::string& arg : run.command.args)
    script += (run.command.shell ? arg : shell_quote(arg)) + " ";
  std::vector<Command> commands = run.only_heredoc ? std::vector<Command>() : read_script(script, variables);
  const bool feeds_a_shell = run.only_heredoc || (!commands.empty() && is_shell(commands.back().program()));
  if (run.heredocs.empty() || !feeds_a_shell) return commands;
  const std::string body = run.heredocs[0].body();
  if (body.starts_with("#!") && !matches<R"(^#!.*\b(ba|da|z|a)?sh\b)">(body)) return commands;
  for (Command& command : read_script(body, variables)) commands.push_back(std::move(command));
  return commands;
}

Line line_of(const dockerfile::Instruction& instruction, const plan::Step* step) {
  Line line{&instruction.written, &instruction.action, step, instruction.written.text};
  for (const dockerfile::Heredoc& heredoc : heredocs_of(line)) {
    for (const std::string& one : split(heredoc.content, '\n')) {
      if (!trim(one).starts_with('#')) line.text += "\n" + one;
    }
  }
  if (const auto* run = line.as<dockerfile::Run>())
    line.commands = commands_of(*run, line.planned<plan::Run>());
  return line;
}

Place place_in(const Line& line, std::string_view word) {
  Place place = line.written->place_of(word);
  if (place.column > 0 || word.empty()) return place;
  for (const dockerfile::Heredoc& heredoc : heredocs_of(line)) {
    int number = heredoc.line;
    for (const std::string& text : split(heredoc.content, '\n')) {
      if (const size_t at = text.find(word); at != std::string::npos && !trim(text).starts_with('#'))
        return {place.file, number, static_cast<int>(at) + 1, text};
      ++number;
    }
  }
  return place;
}

}  // namespace

std::vector<dockerfile::Pair> Line::variables() const {
  std::vector<dockerfile::Pair> pairs;
  if (const auto* env = as<dockerfile::Env>()) pairs = env->pairs;
  if (const auto* arg = as<dockerfile::Arg>()) {
    for (const auto& one : arg->declarations) {
      if (one.name.starts_with('#')) break;  // meant as a comment
      pairs.push_back({one.name, one.value.value_or(""), one.value.has_value()});
    }
  }
  return pairs;
}

std::vector<std::string> Line::addresses() const {
  return all_matches<R"(((?:[a-z+]+://|git@)[^\s"'`;|)<>\\]+))">(text);
}

Subject::Subject(const dockerfile::Dockerfile& file, const plan::Graph& graph, const std::string& target) {
  for (const dockerfile::Instruction& instruction : file.global_args)
    globals.push_back(line_of(instruction, nullptr));
  std::optional<size_t> shipped = file.stages.size() - 1;
  for (size_t i = 0; i < file.stages.size(); ++i) {
    const dockerfile::Written& from = file.stages[i].written;
    Stage stage{&graph.stages.at(i), {.written = &from, .text = from.text}};
    auto step = stage.planned->steps.begin();
    for (const dockerfile::Instruction& instruction : file.stages[i].instructions) {
      const int number = instruction.written.place.line;
      while (step != stage.planned->steps.end() && step->place.line < number) ++step;
      const bool is_its = step != stage.planned->steps.end() && step->place.line == number;
      stage.lines.push_back(line_of(instruction, is_its ? &*step : nullptr));
    }
    if (stage.planned->base.kind == plan::Source::Kind::Stage) {
      stage.parent = stage.planned->base.stage;
      stages[stage.planned->base.stage].has_children = true;
    }
    if (stage.planned->name == lower(target)) shipped = i;
    stages.push_back(std::move(stage));
  }
  for (; shipped; shipped = stages[*shipped].parent) stages[*shipped].ships = true;
  for (const Line* line : all_lines()) {
    for (const std::string& hint : line->written->hints("context")) contexts.insert(cut(hint, '=').before);
  }
}

std::vector<const Line*> Subject::all_lines() const {
  std::vector<const Line*> lines;
  lines.reserve(globals.size());
  for (const Line& line : globals) lines.push_back(&line);
  for (const Stage& stage : stages) {
    lines.push_back(&stage.from);
    for (const Line& line : stage.lines) lines.push_back(&line);
  }
  return lines;
}

void Subject::add(const Line& line, std::string_view word, std::string rule, Severity severity,
                  std::string message, std::string remedy) {
  constexpr size_t kMostFindings = 1000;
  if (findings.size() >= kMostFindings ||
      !told_.insert(fmt::format("{} {} {}", line.written->place.line, rule, message)).second)
    return;
  findings.push_back(
      {std::move(rule), severity, std::move(message), std::move(remedy), place_in(line, word)});
}

}  // namespace slipway::check
