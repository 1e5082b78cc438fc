// Validates the flags and arguments of each kind of Dockerfile instruction, and converts the instruction to
// its struct, such as Run or Copy. The input is a "statement": an instruction that is already split into its
// keyword, flags and arguments.

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "dockerfile/flags.hpp"
#include "dockerfile/heredoc.hpp"
#include "dockerfile/statement.hpp"

namespace slipway::dockerfile {
namespace {

// The error "KEYWORD needs WHAT", with the remedy "write KEYWORD USAGE".
Error usage_error(const Statement& statement, const std::string& what, const std::string& usage) {
  const std::string& keyword = statement.written.keyword;
  return statement.error(keyword + " needs " + what).remedy("write " + keyword + " " + usage);
}

// Returns the statement's arguments. Throws usage_error() if there are no arguments.
const std::vector<std::string>& required_args(const Statement& statement, const std::string& what,
                                              const std::string& usage) {
  if (statement.args.empty()) throw usage_error(statement, what, usage);
  return statement.args;
}

// The dependencies between stages are found before any variable of a stage has a value.
// The source in COPY --from or in a mount therefore cannot contain a variable.
void require_literal_source(const Statement& statement, const std::string& source) {
  if (source.find('$') == std::string::npos) return;
  throw statement.error("variables are not expanded in the source " + quote(source), source)
      .remedy("add a stage \"FROM " + printable(source) +
              " AS source\", declare the ARG above the first FROM, and name that stage here");
}

Command parse_command(const Statement& statement) {
  if (statement.is_json) return {.args = statement.args, .is_shell_form = false};
  return {.args = {statement.argument_text}, .is_shell_form = true};
}

Run parse_run(const Statement& statement) {
  const Flags flags(statement, {"mount", "network", "security", "device"});
  Run run{
      .command = parse_command(statement),
      .heredocs = statement.heredocs,
      .is_lone_heredoc = statement.heredocs.size() == 1 && shell_words(statement.argument_text).size() == 1,
      .mounts = flags.mounts(),
      .network = flags.choice("network", {"default", "none", "host"}),
      .security = flags.choice("security", {"sandbox", "insecure"}),
      .devices = flags.repeated("device"),
  };

  for (const MountFields& mount : run.mounts) {
    for (const MountField& field : mount) {
      if (field.key == "from" && field.value) require_literal_source(statement, *field.value);
    }
  }
  return run;
}

bool opens_heredoc(const std::string& word) { return heredoc_opened_by(word).has_value(); }

// Fills in the sources, the heredocs and the destination of a COPY or ADD.
void read_copy_paths(const Statement& statement, Copy& copy) {
  const bool has_heredocs = !statement.heredocs.empty();
  std::vector<std::string> paths = statement.args;
  if (has_heredocs) {
    // An opener such as <<"A B" may contain blanks, so the line is split again by the shell's rules.
    const std::vector<std::string_view> words = shell_words(statement.argument_text);
    paths.assign(words.begin(), words.end());
    if (opens_heredoc(paths.back())) {
      throw usage_error(statement, "a destination after its heredoc", "<<EOF DESTINATION");
    }
  }
  if (paths.size() < 2) throw usage_error(statement, "a source and a destination", "SOURCE... DESTINATION");

  copy.destination = paths.back();
  paths.pop_back();
  if (has_heredocs) std::erase_if(paths, opens_heredoc);
  copy.sources = std::move(paths);
  copy.heredocs = statement.heredocs;
}

Copy parse_copy(const Statement& statement) {
  static const std::vector<std::string> kCopyFlags{"from", "chown", "chmod", "link", "exclude", "parents"};
  static const std::vector<std::string> kAddFlags{"chown",    "chmod",        "link",  "exclude",
                                                  "checksum", "keep-git-dir", "unpack"};
  const bool is_add = statement.written.keyword == "ADD";
  const Flags flags(statement, is_add ? kAddFlags : kCopyFlags);

  Copy copy{
      .is_add = is_add,
      .from = flags.text("from"),
      .chown = flags.text("chown"),
      .chmod = flags.text("chmod"),
      .checksum = flags.text("checksum"),
      .excludes = flags.repeated("exclude"),
      .link = flags.boolean("link").value_or(false),
      .parents = flags.boolean("parents").value_or(false),
      .keep_git_dir = flags.boolean("keep-git-dir"),
      .unpack = flags.boolean("unpack"),
  };
  require_literal_source(statement, copy.from);
  read_copy_paths(statement, copy);
  return copy;
}

std::vector<KeyValue> parse_pairs(const Statement& statement) {
  const bool has_empty_key =
      std::ranges::any_of(statement.pairs, [](const KeyValue& pair) { return pair.key.empty(); });
  if (statement.pairs.empty() || has_empty_key) {
    throw usage_error(statement, "a name and a value", "name=value, with no blank around \"=\"");
  }
  return statement.pairs;
}

Arg parse_arg(const Statement& statement) {
  Arg arg;
  for (const std::string& word : required_args(statement, "a name", "NAME or ARG NAME=default")) {
    auto [name, default_value] = cut(word, '=');
    if (name.empty()) {
      throw usage_error(statement, "a name before \"=\"", "NAME=default, with no blank around \"=\"");
    }
    arg.declarations.push_back({.name = std::move(name), .default_value = std::move(default_value)});
  }
  return arg;
}

int parse_retries(const Flags& flags) {
  const std::string text = flags.text("retries");
  if (text.empty()) return 0;
  const std::optional<int> retries = parse_number<int>(text);
  if (!retries || *retries < 0) {
    throw flags.invalid_value("retries", text).remedy("give a whole number from 0");
  }
  return *retries;
}

Healthcheck parse_healthcheck(const Statement& statement) {
  const std::string usage = "[FLAGS] CMD COMMAND, or HEALTHCHECK NONE";
  const std::string kind = upper(required_args(statement, "CMD or NONE", usage).front());
  const Flags flags(statement, {"interval", "timeout", "start-period", "start-interval", "retries"});

  const bool has_command = statement.args.size() > 1;
  if (kind == "NONE" && !has_command) return {.test = {"NONE"}};
  if (kind != "CMD" || !has_command) throw usage_error(statement, "CMD and a command, or NONE alone", usage);

  Healthcheck healthcheck{
      .test = statement.args,
      .interval = flags.duration("interval"),
      .timeout = flags.duration("timeout"),
      .start_period = flags.duration("start-period"),
      .start_interval = flags.duration("start-interval"),
      .retries = parse_retries(flags),
  };
  healthcheck.test.front() = statement.is_json ? "CMD" : "CMD-SHELL";
  return healthcheck;
}

Volume parse_volume(const Statement& statement) {
  Volume volume;
  for (const std::string& path : required_args(statement, "a path", "PATH...")) {
    if (trim(path).empty()) throw usage_error(statement, "paths that are not empty", "PATH...");
    volume.paths.emplace_back(trim(path));
  }
  return volume;
}

Shell parse_shell(const Statement& statement) {
  if (!statement.is_json || statement.args.empty()) {
    throw usage_error(statement, "a JSON array", R"(["/bin/bash", "-c"])");
  }
  return {.args = statement.args};
}

Onbuild parse_onbuild(const Statement& statement) {
  if (!statement.trigger) throw usage_error(statement, "an instruction", "INSTRUCTION");
  const std::string& keyword = statement.trigger->written.keyword;
  if (keyword == "ONBUILD" || keyword == "FROM" || keyword == "MAINTAINER") {
    throw statement.error(keyword + " cannot be the trigger of an ONBUILD", statement.argument_text)
        .remedy("remove the ONBUILD");
  }

  // A later build parses the trigger again, so each heredoc is stored with its terminating line.
  Onbuild onbuild{.trigger = statement.argument_text};
  for (const Heredoc& heredoc : statement.heredocs) onbuild.trigger += "\n" + heredoc.content + heredoc.name;
  return onbuild;
}

// `name` must be in lower case, and must not be empty.
bool is_valid_stage_name(std::string_view name) {
  constexpr std::string_view kAllowedCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
  const bool starts_with_letter = name.front() >= 'a' && name.front() <= 'z';
  return starts_with_letter && name.find_first_not_of(kAllowedCharacters) == std::string_view::npos;
}

}  // namespace

From parse_from(const Statement& statement) {
  const Flags flags(statement, {"platform"});
  const std::vector<std::string>& args = statement.args;
  const bool has_name = args.size() == 3 && upper(args[1]) == "AS";
  if (args.size() != 1 && !has_name) {
    throw usage_error(statement, "one image, optionally followed by AS and a name",
                      "IMAGE [AS NAME]; a comment or a title needs a line of its own that starts with \"#\"");
  }

  From from{.base = args.front(), .platform = flags.text("platform")};
  if (!has_name) return from;

  const std::string& name = args.back();
  from.name = lower(name);
  if (!is_valid_stage_name(from.name)) {
    throw statement.error(quote(name) + " cannot be the name of a stage", name)
        .remedy(R"(start with a letter, and continue with letters, digits, "-", "_" and ".")");
  }
  return from;
}

Action parse_action(const Statement& statement) {
  const std::string& keyword = statement.written.keyword;
  if (keyword == "RUN") return parse_run(statement);
  if (keyword == "COPY" || keyword == "ADD") return parse_copy(statement);
  if (keyword == "HEALTHCHECK") return parse_healthcheck(statement);

  // The remaining instructions take no flags. This constructor throws if the statement has any flag.
  const Flags no_flags(statement, {});
  if (keyword == "ENV") return Env{parse_pairs(statement)};
  if (keyword == "LABEL") return Label{parse_pairs(statement)};
  if (keyword == "ARG") return parse_arg(statement);
  if (keyword == "CMD") return Cmd{parse_command(statement)};
  if (keyword == "ENTRYPOINT") return Entrypoint{parse_command(statement)};
  if (keyword == "EXPOSE") return Expose{required_args(statement, "a port", "PORT[/PROTOCOL]...")};
  if (keyword == "VOLUME") return parse_volume(statement);
  if (keyword == "WORKDIR") return Workdir{required_args(statement, "a path", "PATH").front()};
  if (keyword == "USER") return User{required_args(statement, "a user", "USER[:GROUP]").front()};
  if (keyword == "STOPSIGNAL") return StopSignal{required_args(statement, "a signal", "SIGTERM").front()};
  if (keyword == "MAINTAINER") return Maintainer{required_args(statement, "a name", "NAME").front()};
  if (keyword == "ONBUILD") return parse_onbuild(statement);
  return parse_shell(statement);  // SHELL is the only keyword left
}

}  // namespace slipway::dockerfile
