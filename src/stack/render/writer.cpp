// Formats the instructions of a generated Dockerfile, and escapes their arguments.
//
// A Dockerfile has no single way to quote text. Each kind of instruction has its own rules:
//   - RUN passes its line to a shell, so its words get shell quotes.
//   - ENV, LABEL, USER and WORKDIR expand variables, even inside double quotes. A backslash escapes a "$".
//   - COPY and ADD take a JSON list, and then expand each item like an unquoted word.
//     A local source is also a glob pattern.
//   - A heredoc is taken literally if its delimiter is quoted.

#include "stack/render/writer.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::stack {
namespace {

constexpr const char* kLineContinuation = " \\\n    ";

// The characters that need a backslash in each position.
constexpr std::string_view kSpecialInDoubleQuotes = "\\$\"";
constexpr std::string_view kSpecialInCopyPath = "\\$\"'";
constexpr std::string_view kSpecialInHeredocDestination = "\\$\"'<";

std::string backslash_escaped(std::string_view text, std::string_view special_characters) {
  std::string escaped;
  for (const char c : text) {
    if (special_characters.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string dockerfile_quoted(std::string_view text) {
  return '"' + backslash_escaped(text, kSpecialInDoubleQuotes) + '"';
}

// Returns a glob pattern that matches only `path`.
std::string glob_escaped(std::string_view path) {
  std::string pattern;
  for (const char c : path) {
    if (c == '*' || c == '?' || c == '[') {
      pattern += {'[', c, ']'};
    } else if (c == '\\') {
      pattern += "\\\\";
    } else {
      pattern += c;
    }
  }
  return pattern;
}

std::string shell_quoted_if_needed(const std::string& word) {
  constexpr std::string_view kSafePunctuation = "+,-./:=@_";
  const auto is_safe = [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           kSafePunctuation.find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  return shell_quote(word);
}

// Breaks a shell command into lines of a readable width. The lines after the first are indented.
Strings wrapped_command_lines(const Strings& command) {
  constexpr size_t kLineWidth = 110;
  Strings lines{""};
  for (const std::string& word : command) {
    const bool is_line_full = !lines.back().empty() && lines.back().size() + word.size() > kLineWidth;
    if (is_line_full) lines.emplace_back(" ");
    if (!lines.back().empty()) lines.back() += " ";
    lines.back() += shell_quoted_if_needed(word);
  }
  return lines;
}

std::string json_list_of(const Strings& words) {
  Strings items;
  for (const std::string& word : words) items.push_back(dump_json(word));
  return "[" + join(items, ", ") + "]";
}

// Returns a whole COPY or ADD instruction.
std::string copy_instruction(const std::string& keyword, const Strings& flags, const std::string& source,
                             const std::string& destination) {
  Strings parts{keyword};
  parts.insert(parts.end(), flags.begin(), flags.end());
  parts.push_back(json_list_of(
      {backslash_escaped(source, kSpecialInCopyPath), backslash_escaped(destination, kSpecialInCopyPath)}));
  return join(parts, " ");
}

struct HeredocText {
  std::string opening;  // such as <<'END', which stands in the instruction's line
  std::string body;     // follows the instruction's line; starts with a newline, and ends with the delimiter
};

HeredocText heredoc_with_delimiter(const std::string& text, const std::string& delimiter) {
  return {.opening = "<<'" + delimiter + "'", .body = "\n" + text + delimiter};
}

// Picks a delimiter that is not a line of the text. The text gets a final newline if it lacks one.
HeredocText heredoc_for(std::string text) {
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  const Strings lines = split(text, '\n');
  std::string delimiter = "END";
  const auto is_delimiter = [&](const std::string& line) { return trim(line) == delimiter; };
  while (std::ranges::any_of(lines, is_delimiter)) delimiter += "_";
  return heredoc_with_delimiter(text, delimiter);
}

// Returns an expression that gives the separator if the variable has a value, and otherwise nothing.
std::string separator_if_set(const std::string& variable) {
  const bool is_path_list = variable.ends_with("PATH") || variable.ends_with("DIRS");
  return "${" + variable + ":+" + (is_path_list ? ":" : " ") + "}";
}

std::string value_or_empty(const std::string& variable) { return "${" + variable + ":-}"; }

}  // namespace

void DockerfileWriter::add_lines(const std::string& text) {
  result_.dockerfile += text + "\n";
  line_count_ += 1 + static_cast<int>(std::ranges::count(text, '\n'));
}

void DockerfileWriter::add_instruction(const std::string& text, const StepName& name) {
  result_.origins[line_count_ + 1] = {.place = place_, .title = name.title, .id = name.id};
  add_lines(text);
}

void DockerfileWriter::add_assignments(const std::string& keyword, const Strings& assignments) {
  if (!assignments.empty()) instruction(keyword + " " + join(assignments, kLineContinuation));
}

void DockerfileWriter::comment(const std::string& text) { add_lines("# " + printable(text)); }

void DockerfileWriter::hint(const std::string& text) { add_lines("# slipway: " + text); }

void DockerfileWriter::begin_stage(const StageHeader& header) {
  id_counts_.clear();
  bytes_before_stage_ = result_.dockerfile.size();
  lines_before_stage_ = line_count_;
  add_lines("");
  if (!header.comment.empty()) comment(header.comment);

  const int from_line = line_count_ + 1;
  instruction("FROM " + header.from + " AS " + header.name);
  result_.origins.at(from_line).is_internal = header.is_internal;
}

void DockerfileWriter::instruction(const std::string& text, const std::string& title) {
  add_instruction(text, {.title = title});
}

void DockerfileWriter::raw_lines(const Script& lines) {
  set_place(lines.place);
  instruction(std::string(trim(lines.text)));
}

void DockerfileWriter::run(const RunStep& step) {
  Strings lines;
  if (step.offline) lines.emplace_back("--network=none");
  for (const std::string& mount : step.mounts) lines.push_back("--mount=" + mount);
  for (const std::string& line : wrapped_command_lines(step.command)) lines.push_back(line);

  std::string text = "RUN " + join(lines, kLineContinuation);
  if (!step.input.empty()) {
    const HeredocText heredoc = heredoc_for(step.input);
    text += " " + heredoc.opening + heredoc.body;
  }

  StepName name = step.name;
  const int occurrence = ++id_counts_[name.id];
  if (occurrence > 1) name.id += fmt::format(" #{}", occurrence);
  add_instruction(text, name);
}

void DockerfileWriter::set_env(const Variables& variables) {
  Strings assignments;
  for (const auto& [name, value] : variables) assignments.push_back(name + "=" + dockerfile_quoted(value));
  add_assignments("ENV", assignments);
}

void DockerfileWriter::prepend_to_env(const std::string& variable, const std::string& value) {
  instruction(fmt::format("ENV {}=\"{}{}{}\"", variable, backslash_escaped(value, kSpecialInDoubleQuotes),
                          separator_if_set(variable), value_or_empty(variable)));
}

void DockerfileWriter::append_to_env(const std::string& variable, const std::string& value) {
  instruction(fmt::format("ENV {}=\"{}{}{}\"", variable, value_or_empty(variable), separator_if_set(variable),
                          backslash_escaped(value, kSpecialInDoubleQuotes)));
}

void DockerfileWriter::set_labels(const Variables& labels) {
  Strings assignments;
  for (const auto& [name, value] : labels) {
    assignments.push_back(dockerfile_quoted(name) + "=" + dockerfile_quoted(value));
  }
  add_assignments("LABEL", assignments);
}

void DockerfileWriter::quoted_instruction(const std::string& keyword, const std::string& argument) {
  instruction(keyword + " " + dockerfile_quoted(argument));
}

void DockerfileWriter::exec_form(const std::string& keyword, const Strings& words) {
  instruction(keyword + " " + json_list_of(words));
}

void DockerfileWriter::copy_from_stage(const std::string& stage, const std::string& source,
                                       const std::string& destination, const std::string& title) {
  instruction(fmt::format("COPY --from={} {} {}", stage, source, destination), title);
}

void DockerfileWriter::link_from_stage(const std::string& stage, const std::string& source,
                                       const std::string& title) {
  instruction(fmt::format("COPY --link --from={} {} /", stage, source), title);
}

// The pattern matches nothing.
void DockerfileWriter::wait_for_stage(const std::string& stage) {
  copy_from_stage(stage, "/.slipway-nothing*", "/", "wait for " + stage);
}

void DockerfileWriter::copy_text(const std::string& text, const std::string& destination,
                                 const Strings& flags) {
  // Only the JSON form of COPY can hold whitespace in a path, and that form cannot have a heredoc.
  if (destination.find_first_of(" \t") != std::string::npos) {
    throw Error(Fault::Input, "the path of a file given as text cannot hold a blank")
        .at(place_)
        .remedy("keep the text in a file, and name that file with the key from");
  }

  const HeredocText heredoc = heredoc_for(text);
  Strings parts{"COPY"};
  parts.insert(parts.end(), flags.begin(), flags.end());
  parts.push_back(heredoc.opening);
  parts.push_back(backslash_escaped(destination, kSpecialInHeredocDestination));
  instruction(join(parts, " ") + heredoc.body, "write " + printable(destination));
}

void DockerfileWriter::copy_texts(const Files& files, const std::string& directory,
                                  const std::string& title) {
  // When the destination is a directory, COPY names each file after the delimiter of its heredoc.
  std::string openings;
  std::string bodies;
  for (const auto& [name, text] : files) {
    const HeredocText heredoc = heredoc_with_delimiter(text, name);
    openings += heredoc.opening + " ";
    bodies += heredoc.body;
  }
  instruction("COPY " + openings + directory + "/" + bodies, title);
}

void DockerfileWriter::copy_local(const std::string& path, const std::string& destination,
                                  const Strings& flags) {
  fs::path source = fs::path(path).lexically_normal();
  Strings all_flags = flags;

  const bool is_outside_context = source.is_absolute() || *source.begin() == "..";
  if (is_outside_context) {
    const bool is_directory = source.filename().empty() || source.filename() == "..";
    const fs::path context_root = is_directory ? source : source.parent_path();
    constexpr size_t kHashDigits = 8;
    const std::string context = "outside-" + Digest::of(context_root.string()).hex().substr(0, kHashDigits);
    add_context(context, context_root);
    all_flags.insert(all_flags.begin(), "--from=" + context);
    source = is_directory ? "." : source.filename();
  }
  instruction(copy_instruction("COPY", all_flags, glob_escaped(source.string()), destination),
              "copy " + printable(path));
}

std::string DockerfileWriter::exclude_flag(const std::string& path) {
  // A pattern cannot hold a line end, loses the blanks at its ends, and is negated by a leading "!".
  std::string pattern = glob_escaped(path);
  std::ranges::replace_if(
      pattern, [](unsigned char c) { return c <= ' '; }, '?');
  if (pattern.starts_with('!')) pattern.front() = '?';
  return "\\\n    --exclude=\"" + backslash_escaped(pattern, "\\\"") + '"';
}

void DockerfileWriter::download(const std::string& url, const std::string& sha256,
                                const std::string& destination, const Strings& flags) {
  Strings all_flags = flags;
  if (sha256.empty()) {
    comment("not locked: " + url);
    hint("ignore UnverifiedDownload,MovingRef the lock adds its checksum");
  } else {
    all_flags.push_back("--checksum=sha256:" + sha256);
  }
  instruction(copy_instruction("ADD", all_flags, url, destination), "download " + printable(url));
}

void DockerfileWriter::add_context(const std::string& name, const std::string& source) {
  if (result_.contexts.contains(name)) return;
  result_.contexts[name] = source;
  hint("context " + name + "=" + source);
}

void DockerfileWriter::add_stages(const Rendered& stages) {
  for (const auto& [line, origin] : stages.origins) result_.origins[line_count_ + line] = origin;
  result_.contexts.insert(stages.contexts.begin(), stages.contexts.end());
  result_.tested.insert(stages.tested.begin(), stages.tested.end());
  result_.packages_stages.insert(stages.packages_stages.begin(), stages.packages_stages.end());
  result_.preflights.insert(stages.preflights.begin(), stages.preflights.end());
  result_.dockerfile += stages.dockerfile;
  line_count_ += static_cast<int>(std::ranges::count(stages.dockerfile, '\n'));
}

void DockerfileWriter::insert_before_current_stage(const Rendered& stages) {
  const int new_lines = static_cast<int>(std::ranges::count(stages.dockerfile, '\n'));
  std::map<int, InstructionOrigin> origins;
  for (auto& [line, origin] : result_.origins) {
    const bool moves_down = line > lines_before_stage_;
    origins[moves_down ? line + new_lines : line] = std::move(origin);
  }
  for (const auto& [line, origin] : stages.origins) origins[lines_before_stage_ + line] = origin;
  result_.origins = std::move(origins);

  result_.dockerfile.insert(bytes_before_stage_, stages.dockerfile);
  bytes_before_stage_ += stages.dockerfile.size();
  lines_before_stage_ += new_lines;
  line_count_ += new_lines;
}

Rendered DockerfileWriter::finish() && { return std::move(result_); }

}  // namespace slipway::stack
