#include "stack/render/writer.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::stack {
namespace {

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string out;
  for (const char c : text)
    out += special.find(c) == std::string_view::npos ? std::string(1, c) : std::string{'\\', c};
  return out;
}

bool is_plain_word(const std::string& word) {
  return !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("+,-./:=@_").find(static_cast<char>(c)) != std::string::npos;
  });
}

std::string json_list(const Words& words) {
  Words items;
  for (const std::string& word : words) items.push_back(dump_json(word));
  return "[" + join(items, ", ") + "]";
}

// COPY expands each item of its list once more.
std::string paths_of(const std::string& from, const std::string& to) {
  return json_list({with_backslashes(from, "\\$\"'"), with_backslashes(to, "\\$\"'")});
}

// The opening word and the lines that follow the instruction.
std::pair<std::string, std::string> heredoc_of(const std::string& text) {
  const std::string body = text.ends_with('\n') || text.empty() ? text : text + "\n";
  const Words lines = split(body, '\n');
  std::string end = "END";
  while (std::ranges::any_of(lines, [&](const std::string& line) { return trim(line) == end; })) end += "_";
  return {"<<'" + end + "'", "\n" + body + end};
}

}  // namespace

std::string quoted_word(std::string_view text) { return '"' + with_backslashes(text, "\\$\"") + '"'; }

void DockerfileWriter::add(const std::string& text) {
  result_.dockerfile += text + "\n";
  lines_ += 1 + static_cast<int>(std::ranges::count(text, '\n'));
}

void DockerfileWriter::comment(const std::string& text) { add("# " + printable(text)); }

void DockerfileWriter::instruction(const std::string& text, const std::string& title) {
  result_.causes[lines_ + 1] = {place_, title};
  add(text);
}

void DockerfileWriter::raw(const Script& lines) {
  about(lines.place);
  instruction(std::string(trim(lines.text)));
}

void DockerfileWriter::stage(const std::string& from, const std::string& name, const std::string& purpose) {
  add("");
  if (!purpose.empty()) comment(purpose);
  instruction("FROM " + from + " AS " + name);
}

void DockerfileWriter::run(const RunStep& step) {
  Words parts;
  if (step.offline) parts.emplace_back("--network=none");
  for (const std::string& mount : step.mounts) parts.push_back("--mount=" + mount);
  constexpr size_t kWidth = 110;
  parts.emplace_back();
  for (const std::string& word : step.command) {
    if (!parts.back().empty() && parts.back().size() + word.size() > kWidth) parts.emplace_back(" ");
    parts.back() += (parts.back().empty() ? "" : " ") + (is_plain_word(word) ? word : shell_quote(word));
  }
  const auto [opening, body] = heredoc_of(step.input);
  instruction("RUN " + join(parts, " \\\n    ") + (step.input.empty() ? "" : " " + opening + body),
              step.title);
}

void DockerfileWriter::set(const std::string& keyword, const Variables& values) {
  Words pairs;
  for (const auto& [name, value] : values)
    pairs.push_back((keyword == "ENV" ? name : quoted_word(name)) + "=" + quoted_word(value));
  if (!pairs.empty()) instruction(keyword + " " + join(pairs, " \\\n    "));
}

void DockerfileWriter::extend(const std::string& variable, const std::string& before,
                              const std::string& after) {
  const char* gap = variable.ends_with("PATH") || variable.ends_with("DIRS") ? ":" : " ";
  const std::string old = before.empty() ? fmt::format("${{{0}:-}}${{{0}:+{1}}}", variable, gap)
                                         : fmt::format("${{{0}:+{1}}}${{{0}:-}}", variable, gap);
  instruction(fmt::format("ENV {}=\"{}{}{}\"", variable, with_backslashes(before, "\\$\""), old,
                          with_backslashes(after, "\\$\"")));
}

void DockerfileWriter::exec_form(const std::string& keyword, const Words& words) {
  instruction(keyword + " " + json_list(words));
}

void DockerfileWriter::copy_text(const std::string& text, const std::string& to, const std::string& flags) {
  const auto [opening, body] = heredoc_of(text);
  if (to.find_first_of(" \t") != std::string::npos)  // with a heredoc there is no list form
    throw Error(Fault::Input, "the path of a file given as text cannot hold a blank")
        .at(place_)
        .remedy("keep the text in a file, and name that with from");
  instruction("COPY " + flags + opening + " " + with_backslashes(to, "\\$\"'<") + body,
              "write " + printable(to));
}

void DockerfileWriter::name_context(const std::string& name, const std::string& source) {
  if (result_.contexts.emplace(name, source).second) hint("context " + name + "=" + source);
}

void DockerfileWriter::copy_local(const std::string& path, const std::string& to, const std::string& flags) {
  fs::path inside = fs::path(path).lexically_normal();
  std::string from;
  if (inside.is_absolute() || *inside.begin() == "..") {
    const bool is_directory = inside.filename().empty() || inside.filename() == "..";
    const fs::path top = is_directory ? inside : inside.parent_path();
    const std::string name = "outside-" + Digest::of(top.string()).hex().substr(0, 8);
    name_context(name, top);
    from = "--from=" + name + " ";
    inside = is_directory ? "." : inside.filename();
  }
  std::string pattern;
  for (const char c : inside.string())
    pattern += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'}
               : c == '\\'                      ? "\\\\"
                                                : std::string(1, c);
  instruction("COPY " + from + flags + paths_of(pattern, to), "copy " + printable(path));
}

void DockerfileWriter::download(const std::string& url, const std::string& sha256, const std::string& to,
                                const std::string& flags) {
  if (sha256.empty()) comment("not locked: " + url);
  if (sha256.empty()) hint("ignore UnverifiedDownload,MovingRef the lock adds its checksum");
  instruction(
      "ADD " + flags + (sha256.empty() ? "" : "--checksum=sha256:" + sha256 + " ") + paths_of(url, to),
      "download " + printable(url));
}

}  // namespace slipway::stack
