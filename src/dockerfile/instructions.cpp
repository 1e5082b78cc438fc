// From statements to typed instructions.

#include <algorithm>

#include "base/text.hpp"
#include "dockerfile/flags.hpp"
#include "dockerfile/heredoc.hpp"
#include "dockerfile/statement.hpp"

namespace slipway::dockerfile {
namespace {

Error misuse(const Statement& statement, const std::string& needs, const std::string& form) {
  const std::string& keyword = statement.written.keyword;
  return statement.error(keyword + " needs " + needs).remedy("write " + keyword + " " + form);
}

const std::vector<std::string>& some(const Statement& statement, const std::string& needs,
                                     const std::string& form) {
  if (statement.args.empty()) throw misuse(statement, needs, form);
  return statement.args;
}

void refuse_variable_source(const Statement& statement, const std::string& from) {
  if (from.find('$') == std::string::npos) return;
  throw statement.error("variables are not expanded in the source " + quote(from), from)
      .remedy("give it a stage of its own, \"FROM " + printable(from) +
              " AS source\", with the ARG above the first FROM, and name that stage");
}

Command to_command(const Statement& statement) {
  if (statement.json) return {statement.args};
  return {{statement.rest}, true};
}

Run to_run(const Statement& statement) {
  const Flags flags(statement, {"mount", "network", "security", "device"});
  Run run{.command = to_command(statement),
          .heredocs = statement.heredocs,
          .only_heredoc = statement.heredocs.size() == 1 && shell_words(statement.rest).size() == 1,
          .mounts = flags.mounts(),
          .network = flags.choice("network", {"default", "none", "host"}),
          .security = flags.choice("security", {"sandbox", "insecure"}),
          .devices = flags.all("device")};
  for (const MountFields& mount : run.mounts) {
    for (const auto& [key, value] : mount) {
      if (key == "from" && value) refuse_variable_source(statement, *value);
    }
  }
  return run;
}

void read_paths(const Statement& statement, Copy& copy) {
  std::vector<std::string> paths = statement.args;
  if (!statement.heredocs.empty()) {
    const std::vector<std::string_view> words = shell_words(statement.rest);
    paths.assign(words.begin(), words.end());
    if (heredoc_opened_by(paths.back()))
      throw misuse(statement, "a destination after its heredoc", "<<EOF DESTINATION");
  }
  if (paths.size() < 2) throw misuse(statement, "a source and a destination", "SOURCE... DESTINATION");
  copy.destination = paths.back();
  paths.pop_back();
  if (!statement.heredocs.empty())
    std::erase_if(paths, [](const auto& path) { return heredoc_opened_by(path).has_value(); });
  copy.sources = std::move(paths);
  copy.heredocs = statement.heredocs;
}

Copy to_copy(const Statement& statement) {
  Copy copy{.is_add = statement.written.keyword == "ADD"};
  using Names = std::vector<std::string>;
  const Flags flags(statement, copy.is_add ? Names{"chown", "chmod", "link", "exclude", "checksum",
                                                   "keep-git-dir", "unpack"}
                                           : Names{"from", "chown", "chmod", "link", "exclude", "parents"});
  copy.from = flags.text("from");
  copy.chown = flags.text("chown");
  copy.chmod = flags.text("chmod");
  copy.checksum = flags.text("checksum");
  copy.excludes = flags.all("exclude");
  copy.link = flags.truth("link").value_or(false);
  copy.parents = flags.truth("parents").value_or(false);
  copy.keep_git_dir = flags.truth("keep-git-dir");
  copy.unpack = flags.truth("unpack");
  refuse_variable_source(statement, copy.from);
  read_paths(statement, copy);
  return copy;
}

std::vector<Pair> to_pairs(const Statement& statement) {
  const bool nameless =
      std::ranges::any_of(statement.pairs, [](const Pair& pair) { return pair.key.empty(); });
  if (statement.pairs.empty() || nameless)
    throw misuse(statement, "a name and a value", "name=value, with no blank around \"=\"");
  return statement.pairs;
}

Arg to_arg(const Statement& statement) {
  Arg arg;
  for (const std::string& word : some(statement, "a name", "NAME or ARG NAME=default")) {
    auto [name, value] = cut(word, '=');
    if (name.empty())
      throw misuse(statement, "a name before \"=\"", "NAME=default, with no blank around \"=\"");
    arg.declarations.push_back({std::move(name), std::move(value)});
  }
  return arg;
}

Healthcheck to_healthcheck(const Statement& statement) {
  const std::string form = "[FLAGS] CMD COMMAND, or HEALTHCHECK NONE";
  const std::string kind = upper(some(statement, "CMD or NONE", form).front());
  const Flags flags(statement, {"interval", "timeout", "start-period", "start-interval", "retries"});
  if (kind == "NONE" && statement.args.size() == 1) return {.test = {"NONE"}};
  if (kind != "CMD" || statement.args.size() == 1)
    throw misuse(statement, "CMD and a command, or NONE alone", form);
  Healthcheck check{.test = statement.args,
                    .interval = flags.duration("interval"),
                    .timeout = flags.duration("timeout"),
                    .start_period = flags.duration("start-period"),
                    .start_interval = flags.duration("start-interval")};
  check.test.front() = statement.json ? "CMD" : "CMD-SHELL";
  const std::string retries = flags.text("retries");
  check.retries = retries.empty() ? 0 : parse_number<int>(retries).value_or(-1);
  if (check.retries < 0) {
    throw statement.error("--retries cannot be " + quote(retries), "--retries")
        .remedy("give a whole number from 0");
  }
  return check;
}

Volume to_volume(const Statement& statement) {
  Volume volume;
  for (const std::string& path : some(statement, "a path", "PATH...")) {
    if (trim(path).empty()) throw misuse(statement, "paths that are not empty", "PATH...");
    volume.paths.emplace_back(trim(path));
  }
  return volume;
}

Onbuild to_onbuild(const Statement& statement) {
  if (!statement.trigger) throw misuse(statement, "an instruction", "INSTRUCTION");
  const std::string& keyword = statement.trigger->written.keyword;
  if (keyword == "ONBUILD" || keyword == "FROM" || keyword == "MAINTAINER") {
    throw statement.error(keyword + " cannot be the trigger of an ONBUILD", statement.rest)
        .remedy("remove the ONBUILD");
  }
  Onbuild onbuild{statement.rest};
  for (const Heredoc& heredoc : statement.heredocs)
    onbuild.trigger.append("\n").append(heredoc.content).append(heredoc.name);
  return onbuild;
}

bool is_stage_name(std::string_view name) {
  return name.front() >= 'a' && name.front() <= 'z' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string_view::npos;
}

}  // namespace

From to_from(const Statement& statement) {
  const Flags flags(statement, {"platform"});
  const std::vector<std::string>& args = statement.args;
  const bool named = args.size() == 3 && upper(args[1]) == "AS";
  if (args.size() != 1 && !named) {
    throw misuse(statement, "one image, and after it at most AS and a name",
                 "IMAGE [AS NAME]; a comment or a title needs a line of its own that starts with \"#\"");
  }
  From from{.base = args[0], .name = named ? lower(args[2]) : "", .platform = flags.text("platform")};
  if (named && !is_stage_name(from.name)) {
    throw statement.error(quote(args[2]) + " cannot be the name of a stage", args[2])
        .remedy(R"(start with a letter, and go on with letters, digits, "-", "_" and ".")");
  }
  return from;
}

Action to_action(const Statement& statement) {
  const std::string& keyword = statement.written.keyword;
  if (keyword == "RUN") return to_run(statement);
  if (keyword == "COPY" || keyword == "ADD") return to_copy(statement);
  if (keyword == "HEALTHCHECK") return to_healthcheck(statement);
  const Flags none(statement, {});
  if (keyword == "ENV") return Env{to_pairs(statement)};
  if (keyword == "LABEL") return Label{to_pairs(statement)};
  if (keyword == "ARG") return to_arg(statement);
  if (keyword == "CMD") return Cmd{to_command(statement)};
  if (keyword == "ENTRYPOINT") return Entrypoint{to_command(statement)};
  if (keyword == "EXPOSE") return Expose{some(statement, "a port", "PORT[/PROTOCOL]...")};
  if (keyword == "VOLUME") return to_volume(statement);
  if (keyword == "WORKDIR") return Workdir{some(statement, "a path", "PATH").front()};
  if (keyword == "USER") return User{some(statement, "a user", "USER[:GROUP]").front()};
  if (keyword == "STOPSIGNAL") return StopSignal{some(statement, "a signal", "SIGTERM").front()};
  if (keyword == "MAINTAINER") return Maintainer{some(statement, "a name", "NAME").front()};
  if (keyword == "ONBUILD") return to_onbuild(statement);
  if (!statement.json || statement.args.empty())
    throw misuse(statement, "a JSON array", R"(["/bin/bash", "-c"])");
  return Shell{statement.args};
}

}  // namespace slipway::dockerfile
