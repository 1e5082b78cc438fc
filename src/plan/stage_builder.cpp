// Applies the instructions of one Dockerfile stage to the stage's image config, list of steps and variables.
// Nothing is run here. The "budget" is a limit on the memory that these results may take.
//
// The config and the history text must equal BuildKit's byte for byte, including its quirks.
// The tests in tests/differential compare both with recordings of BuildKit.

#include "plan/stage_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "image/path_limits.hpp"
#include "plan/history_format.hpp"
#include "plan/values.hpp"

namespace slipway::plan {
namespace {

bool runs_on_this_host(const image::Platform& platform) {
  const image::Platform host = image::Platform::host();
  if (platform.os != host.os) return false;
  const bool is_32_bit_x86_on_64_bit = platform.architecture == "386" && host.architecture == "amd64";
  return platform.architecture == host.architecture || is_32_bit_x86_on_64_bit;
}

// The instruction on one line, with single spaces and without passwords.
std::string step_title(const dockerfile::Instruction& instruction) {
  std::string text = instruction.written.text;

  // "RUN <<EOF" says nothing about the step, so the title also shows the first line of the script.
  const auto* run = std::get_if<dockerfile::Run>(&instruction.action);
  if (run != nullptr && run->is_lone_heredoc) {
    const auto [first_line, further_lines] = cut(trim(run->heredocs.front().content), '\n');
    text += " (" + first_line;
    if (further_lines) text += " ...";
    text += ")";
  }

  std::vector<std::string> words = split(replace_all(text, "\t", " "), ' ');
  std::erase(words, "");
  words.front() = instruction.written.keyword;
  return mask_credentials(join(words, " "), Masking::PasswordOnly);
}

std::string pairs_history_text(const std::string& keyword, const std::vector<dockerfile::KeyValue>& pairs) {
  std::string text = keyword;
  for (const dockerfile::KeyValue& pair : pairs) text += fmt::format(" {}={}", pair.key, pair.value);
  return text;
}

}  // namespace

StageBuilder::StageBuilder(Stage& stage, Scope& scope, const image::Platform& platform,
                           const SourceFinder& find_source)
    : stage_(stage), config_(stage.config), scope_(scope), platform_(platform), find_source_(find_source) {
  if (!get_variable(config_.env, "PATH")) set_variable(config_.env, "PATH", image::kDefaultPath);

  // A child stage starts with its parent's scope, where an ARG may have overridden an ENV of the same name.
  // Setting every ENV again ends that override.
  for (size_t index = 0; index < config_.env.size(); ++index) {
    const auto [name, value] = cut(config_.env[index], '=');
    env_indexes_.emplace(name, index);
    scope_.inherit_variable(name, value.value_or(""));
  }
}

void StageBuilder::add(const dockerfile::Instruction& instruction, InstructionOrigin origin) {
  instruction_ = &instruction;
  origin_ = origin;
  try {
    scope_.evaluate(instruction.written,
                    [&] { std::visit([&](const auto& action) { apply(action); }, instruction.action); });
  } catch (Error& error) {
    // The source location of a trigger is the stage's FROM, so the message must show the trigger itself.
    if (origin == InstructionOrigin::OnbuildTrigger) {
      error.prefix("in the ONBUILD trigger " + quote(step_title(instruction)));
    }
    throw;
  }
}

InstructionContext StageBuilder::context() const {
  return {.scope = scope_, .written = instruction_->written, .config = config_, .find_source = find_source_};
}

void StageBuilder::add_history(std::string created_by) {
  scope_.state().budget.spend(sizeof(image::HistoryEntry) + created_by.size());
  config_.history.push_back(
      {.created_by = std::move(created_by), .comment = "buildkit.dockerfile.v0", .empty_layer = true});
}

void StageBuilder::add_step(decltype(Step::action) action, std::string created_by) {
  const SourceLocation& place = instruction_->written.place;
  scope_.state().budget.spend(sizeof(Step) + place.text.size() + config_.working_dir.size() +
                              config_.user.size());

  std::string title = step_title(*instruction_);
  if (origin_ == InstructionOrigin::OnbuildTrigger) title = "ONBUILD " + title;
  stage_.steps.push_back({.action = std::move(action),
                          .place = place,
                          .title = std::move(title),
                          .history = config_.history.size()});

  add_history(std::move(created_by));
  config_.history.back().empty_layer = false;
}

void StageBuilder::require_native_platform() {
  if (runs_on_this_host(platform_)) return;
  const std::string cause =
      fmt::format("the stage {} has --platform {}, whose programs cannot RUN on this {} machine",
                  quote(stage_.name), platform_.str(), image::Platform::host().str());
  const std::string remedy =
      "Slipway does not emulate: build on such a machine, "
      "or cross-compile in a stage with FROM --platform=$BUILDPLATFORM";
  if (scope_.state().mode == PlanMode::Build) throw Error(Fault::Input, cause).remedy(remedy);

  // The file may be meant for another machine, so `slipway check` only warns, once for each stage.
  if (scope_.state().warnings.is_first_report("ForeignPlatform", stage_.name)) {
    scope_.warn({.rule = "ForeignPlatform", .message = cause, .remedy = remedy});
  }
}

void StageBuilder::apply(const dockerfile::Run& run) {
  require_native_platform();
  PlannedAction<Run> planned = plan_run(run, context());
  add_step(std::move(planned.action), std::move(planned.created_by));
}

void StageBuilder::apply(const dockerfile::Copy& copy) {
  PlannedAction<Copy> planned = plan_copy(copy, context());
  add_step(std::move(planned.action), std::move(planned.created_by));
}

void StageBuilder::apply(const dockerfile::Workdir& workdir) {
  const std::string text = scope_.expand_word(workdir.path);
  const RootPath path = RootPath(config_.working_dir).resolve(text);
  image::check_path_length(path.str());

  // BuildKit stores an absolute path exactly as written, and normalises only a relative path.
  // An empty path leaves an existing value untouched.
  if (text.starts_with('/')) {
    config_.working_dir = text;
  } else if (!text.empty() || config_.working_dir.empty()) {
    config_.working_dir = path.str();
  }

  std::string created_by = "WORKDIR " + config_.working_dir;
  if (path.is_root()) {
    add_history(std::move(created_by));
  } else {
    add_step(MakeDirectory{.path = path, .user = config_.user}, std::move(created_by));
  }
}

// All pairs are expanded before any pair is applied. In "ENV A=1 B=$A", B therefore gets the earlier A.
std::vector<dockerfile::KeyValue> StageBuilder::expand_pairs(const std::vector<dockerfile::KeyValue>& pairs) {
  std::vector<dockerfile::KeyValue> expanded;
  expanded.reserve(pairs.size());
  for (const dockerfile::KeyValue& pair : pairs) {
    expanded.push_back({.key = scope_.expand_word(pair.key), .value = scope_.expand_word(pair.value)});
  }
  return expanded;
}

// A variable that the config already has keeps its position in the list.
void StageBuilder::set_env(const std::string& name, const std::string& value) {
  if (name.empty()) {
    throw Error(Fault::Input, "the name of a variable expands to nothing").remedy("write ENV name=value");
  }
  scope_.set_variable(name, value);

  if (!env_indexes_.contains(name)) {
    env_indexes_[name] = config_.env.size();
    config_.env.emplace_back();
  }
  config_.env[env_indexes_.at(name)] = name + '=' + value;
}

void StageBuilder::apply(const dockerfile::Env& env) {
  const std::vector<dockerfile::KeyValue> pairs = expand_pairs(env.pairs);
  for (const dockerfile::KeyValue& pair : pairs) set_env(pair.key, pair.value);
  add_history(pairs_history_text("ENV", pairs));
}

void StageBuilder::apply(const dockerfile::Label& label) {
  const std::vector<dockerfile::KeyValue> pairs = expand_pairs(label.pairs);
  for (const dockerfile::KeyValue& pair : pairs) config_.labels[pair.key] = pair.value;
  add_history(pairs_history_text("LABEL", pairs));
}

void StageBuilder::apply(const dockerfile::Arg& arg) {
  std::string created_by = "ARG";
  for (const dockerfile::Arg::Declaration& declaration : arg.declarations) {
    const std::optional<std::string> value = scope_.declare_arg(declaration);
    created_by += ' ' + declaration.name;
    if (value) created_by += '=' + *value;
  }
  add_history(std::move(created_by));
}

void StageBuilder::apply(const dockerfile::Cmd& cmd) {
  config_.cmd = command_line(cmd.command, config_);
  config_.args_escaped = true;  // only Windows reads this field, but BuildKit always sets it
  stage_has_cmd_ = true;
  add_history("CMD " + format_for_history(config_.cmd));
}

void StageBuilder::apply(const dockerfile::Entrypoint& entrypoint) {
  config_.entrypoint = command_line(entrypoint.command, config_);
  // An inherited CMD holds arguments for the previous entrypoint, so that CMD is dropped.
  if (!stage_has_cmd_) config_.cmd.clear();
  add_history("ENTRYPOINT " + format_for_history(config_.entrypoint));
}

void StageBuilder::apply(const dockerfile::Healthcheck& healthcheck) {
  const image::Healthcheck settings{.test = healthcheck.test,
                                    .interval = healthcheck.interval,
                                    .timeout = healthcheck.timeout,
                                    .start_period = healthcheck.start_period,
                                    .start_interval = healthcheck.start_interval,
                                    .retries = healthcheck.retries};
  config_.healthcheck = settings;
  add_history("HEALTHCHECK " + format_for_history(settings));
}

void StageBuilder::apply(const dockerfile::Expose& expose) {
  // A short range such as 1-65535 yields many ports. The budget's charge for each port stands for
  // the copies in the config, in the history and in the temporary lists.
  constexpr size_t kBytesPerPort = 256;

  // BuildKit sorts the arguments as text before it expands them, and the history shows that order.
  std::vector<std::string> arguments = expose.ports;
  std::ranges::sort(arguments);

  std::vector<std::string> exposed_ports;
  for (const std::string& argument : arguments) {
    for (const std::string& word : scope_.expand_words(argument)) {
      const std::vector<std::string> ports = parse_ports(word);
      scope_.state().budget.spend(ports.size() * kBytesPerPort);
      exposed_ports.insert(exposed_ports.end(), ports.begin(), ports.end());
    }
  }
  config_.exposed_ports.insert(exposed_ports.begin(), exposed_ports.end());
  add_history("EXPOSE [" + join(exposed_ports, " ") + "]");
}

void StageBuilder::apply(const dockerfile::Volume& volume) {
  std::vector<std::string> paths;
  for (const std::string& argument : volume.paths) {
    std::string path = scope_.expand_word(argument);
    if (path.empty()) {
      throw context()
          .error("the volume " + quote(argument) + " expands to nothing", argument)
          .remedy("give the variable a value");
    }
    image::check_path_length(path);
    paths.push_back(std::move(path));
  }
  config_.volumes.insert(paths.begin(), paths.end());
  add_history("VOLUME [" + join(paths, " ") + "]");
}

void StageBuilder::apply(const dockerfile::Shell& shell) {
  config_.shell = shell.args;
  add_history("SHELL [" + join(shell.args, " ") + "]");
}

void StageBuilder::apply(const dockerfile::User& user) {
  config_.user = scope_.expand_word(user.name);
  add_history("USER " + config_.user);
}

void StageBuilder::apply(const dockerfile::StopSignal& stop_signal) {
  config_.stop_signal = scope_.expand_word(stop_signal.signal);
  validate_signal(config_.stop_signal);
  add_history("STOPSIGNAL " + config_.stop_signal);
}

void StageBuilder::apply(const dockerfile::Maintainer& maintainer) {
  config_.author = maintainer.name;
  add_history("MAINTAINER " + maintainer.name);
}

// ONBUILD is the only instruction that gets no history entry.
void StageBuilder::apply(const dockerfile::Onbuild& onbuild) { config_.on_build.push_back(onbuild.trigger); }

}  // namespace slipway::plan
